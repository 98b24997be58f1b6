paths:
  /{recommender}/train:
    post: &train
      summary: Replace what has been learnt from one user, or learn from a project export
      description: >-
        Answers when the annotations are on disk and the next prediction knows them. The
        statistical models are refitted in the background.
      parameters:
        - $ref: "#/components/parameters/Recommender"
        - $ref: "#/components/parameters/Wait"
        - name: project
          in: query
          description: For an export. The project's id in INCEpTION, if the export does not tell.
          schema: {type: integer}
        - {name: layer, in: query, description: For an export., schema: {type: string}}
        - {name: feature, in: query, description: For an export., schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [typeSystem, documents, metadata]
              properties:
                typeSystem: &type-system {type: string, description: A UIMA type system as XML.}
                documents: {type: array, items: {$ref: "#/components/schemas/CasDocument"}}
                metadata: {$ref: "#/components/schemas/CasMetadata"}
          application/zip:
            schema: {type: string, format: binary}
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                file: {type: string, format: binary}
      responses:
        "200":
          description: The export is stored.
          content:
            application/json:
              schema:
                type: object
                required: [learnt]
                properties:
                  learnt:
                    type: array
                    items:
                      type: object
                      properties:
                        project: {type: integer}
                        layer: {type: string}
                        feature: {type: string}
                        user: {type: string}
                        documents: {type: integer}
                        annotations: {type: integer}
                        rejections: {type: integer}
                        kept_newer:
                          type: boolean
                          description: The service has newer annotations of this user, which stay.
        "204": {description: The documents are stored.}
        default: {$ref: "#/components/responses/Problem"}
  /{recommender}/predict:
    post: &predict
      summary: Suggestions for one document, in INCEpTION's protocol
      parameters:
        - $ref: "#/components/parameters/Recommender"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [typeSystem, document, metadata]
              properties:
                typeSystem: *type-system
                document: {$ref: "#/components/schemas/CasDocument"}
                metadata: {$ref: "#/components/schemas/CasMetadata"}
      responses:
        "200":
          description: The text with one annotation per suggestion.
          content:
            application/json:
              schema:
                type: object
                required: [document]
                properties:
                  document: {type: string, description: XMI.}
        default: {$ref: "#/components/responses/Problem"}
  /{recommender}/as/{user}/train:
    parameters: &user
      - name: user
        in: path
        required: true
        description: Whose model answers a predict that names the user INITIAL_CAS.
        schema: {type: string}
    post: *train
  /{recommender}/as/{user}/predict:
    parameters: *user
    post: *predict
  /{recommender}/link:
    post:
      summary: Mentions and ranked candidates for a plain text
      description: >-
        Uses nobody's annotations, unless project, user, layer or feature single out a model.
      parameters:
        - $ref: "#/components/parameters/Recommender"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              additionalProperties: false
              properties:
                text: {type: string}
                spans:
                  type: array
                  description: Known mentions, which get candidates whatever they look like.
                  items:
                    type: object
                    required: [begin, end]
                    additionalProperties: false
                    properties:
                      begin: {type: integer}
                      end: {type: integer}
                      type: {type: string, description: "Such as PER or persName."}
                date:
                  type: string
                  description: "When the text was written: 1843, 1843-07 or 1843-07-10."
                correspondents:
                  type: array
                  description: Ids of the sender, the addressee and their places.
                  items: {type: string}
                project: {type: [integer, "null"]}
                project_name: {type: [string, "null"]}
                user: {type: [string, "null"]}
                layer: {type: [string, "null"]}
                feature: {type: [string, "null"]}
            example: {text: Ada Lovelace met Charles Babbage in London.}
      responses:
        "200":
          description: Offsets count Unicode code points.
          content:
            application/json:
              schema:
                type: object
                required: [mentions]
                properties:
                  mentions: {type: array, items: {$ref: "#/components/schemas/Mention"}}
        default: {$ref: "#/components/responses/Problem"}

components:
  schemas:
    CasDocument:
      type: object
      required: [xmi, documentId, userId]
      properties:
        xmi: {type: string}
        documentId: {type: integer, format: int64}
        userId: {type: string}
    CasMetadata:
      type: object
      required: [layer, feature, projectId]
      properties:
        layer: {type: string}
        feature: {type: string}
        projectId: {type: integer, format: int64}
        anchoringMode: {enum: [characters, singleToken, tokens, sentences], default: tokens}
        crossSentence: {type: boolean, default: false}
    Mention:
      type: object
      required: [begin, end, text, score, candidates]
      properties:
        begin: {type: integer}
        end: {type: integer}
        text: {type: string}
        score: {type: number, description: The probability that the span is a mention.}
        candidates:
          type: array
          description: Best first. Empty if no entity fits.
          items:
            type: object
            required: [id, label, description, score, explanation]
            properties:
              id: {type: string}
              label: {type: string}
              description: {type: string}
              score: {type: number, description: The probability that span and link are right.}
              explanation: {type: string}
              type: {type: string, description: In words. Empty if unknown.}
              dates: {type: string, description: The entity's years. Empty if unknown.}
