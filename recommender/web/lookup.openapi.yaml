paths:
  /{recommender}/lookup:
    get:
      summary: Search the knowledge base, for INCEpTION's lookup feature
      parameters:
        - $ref: "#/components/parameters/Recommender"
        - name: q
          in: query
          description: What was typed. Its words may be unfinished.
          schema: {type: string, maxLength: 1000}
        - name: qc
          in: query
          description: The text of the mention.
          schema: {type: string, maxLength: 1000}
        - name: l
          in: query
          description: The most entries to return.
          schema: {type: integer, minimum: 1, default: 20}
        - name: id
          in: query
          description: An IRI, to get that one entry in place of a search.
          schema: {type: string}
      responses:
        "200":
          description: The entries, best first; or, for `id`, the one entry.
          content:
            application/json:
              schema:
                oneOf:
                  - {type: array, items: {$ref: "#/components/schemas/LookupEntry"}}
                  - $ref: "#/components/schemas/LookupEntry"
        default: {$ref: "#/components/responses/Problem"}

components:
  schemas:
    LookupEntry:
      type: object
      required: [id, l, d]
      properties:
        id: {type: string, description: The IRI.}
        l: {type: string, description: The label.}
        d: {type: string, description: The description.}
