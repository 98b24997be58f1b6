paths:
  /{recommender}/reconcile:
    parameters:
      - $ref: "#/components/parameters/Recommender"
    get:
      summary: The manifest of the Reconciliation API 0.2, or the results of `queries`
      parameters:
        - name: queries
          in: query
          schema: &queries
            type: string
            description: >-
              A JSON object of up to 500 queries, each with `query`, `type`, `type_strict` and
              `limit`.
            examples: ['{"q0": {"query": "Ada Lovelace"}}']
      responses: &answers
        "200":
          description: As the Reconciliation API 0.2 defines it.
          content:
            application/json: {schema: {type: object}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      summary: Reconcile a batch of names
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [queries]
              properties: {queries: *queries}
      responses: *answers
  /{recommender}/reconcile/view/{key}:
    get:
      summary: Open the entity whose id is the query string
      description: The manifest gives the address. Its key stands in for a token on this route.
      parameters:
        - $ref: "#/components/parameters/Recommender"
        - {name: key, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The label and description, if the id is no web address.
          content:
            text/plain: {schema: {type: string}}
        "302": {description: To the entity's own address.}
        "404": {description: The entity is unknown.}
        default: {$ref: "#/components/responses/Problem"}
  /{recommender}/reconcile/suggest/entity:
    get:
      summary: Complete a name while it is typed in OpenRefine
      parameters:
        - $ref: "#/components/parameters/Recommender"
        - {name: prefix, in: query, schema: {type: string, maxLength: 1000}}
        - name: cursor
          in: query
          description: How many results to skip.
          schema: {type: integer, minimum: 0}
      responses: *answers
