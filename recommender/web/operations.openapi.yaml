openapi: 3.1.0
info:
  title: Linkwright
  summary: Entity linking for INCEpTION, and knowledge-graph alignment.
  description: >-
    A token is sent as `Authorization: Bearer TOKEN`, or as the prefix `/t/TOKEN` before any path.
    Times are seconds since the epoch.
  license: {name: Apache-2.0, identifier: Apache-2.0}
security: [{token: []}, {}]

paths:
  /health:
    get:
      summary: Whether the service can serve
      security: []
      responses:
        "200":
          description: It serves. If `degraded`, /status lists the problems.
          content: &health
            application/json:
              schema:
                type: object
                required: [status]
                properties:
                  status: {$ref: "#/components/schemas/Health"}
        "503":
          description: The database is out of reach, or a first index is still being built.
          content: *health
  /status:
    get:
      summary: Knowledge bases, recommenders and models, as far as the token opens them
      responses:
        "200":
          description: The current state.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Status"}
        default: {$ref: "#/components/responses/Problem"}
  /{recommender}:
    get:
      summary: One recommender's settings, and what to enter in INCEpTION
      parameters:
        - $ref: "#/components/parameters/Recommender"
      responses:
        "200":
          description: The URL and its token are right.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/RecommenderStatus"}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      summary: Figures for Prometheus
      responses:
        "200":
          description: Prometheus's text format.
          content:
            text/plain: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.json:
    get:
      summary: This description
      responses:
        "200":
          description: An OpenAPI document.
          content:
            application/json: {schema: {type: object}}
        default: {$ref: "#/components/responses/Problem"}
  /knowledge-bases/{name}/refresh:
    post:
      summary: Read a knowledge base again, on every machine
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}, example: people}
        - $ref: "#/components/parameters/Wait"
      responses:
        "200":
          description: Refreshed.
          content: &knowledge-base
            application/json:
              schema: {$ref: "#/components/schemas/KnowledgeBaseStatus"}
        "202":
          description: Queued. The old index serves until the new one is complete.
          content: *knowledge-base
        default: {$ref: "#/components/responses/Problem"}
  /data:
    delete:
      summary: Delete all that is stored for a user, a project, or a user in a project
      parameters:
        - &project {name: project, in: query, schema: {type: integer}}
        - &project-name
          name: project_name
          in: query
          description: Needed if projects of several installations have that id.
          schema: {type: string}
        - &user {name: user, in: query, schema: {type: string}}
      responses: &deleted
        "200":
          description: The documents, rejections, models and history are gone.
          content:
            application/json:
              schema:
                type: object
                required: [deleted]
                properties:
                  deleted: {type: integer, description: The number of snapshots.}
        default: {$ref: "#/components/responses/Problem"}
  /{recommender}/data:
    delete:
      summary: The same within one recommender, for tokens limited to it
      parameters:
        - $ref: "#/components/parameters/Recommender"
        - *project
        - *project-name
        - *user
      responses: *deleted

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    Recommender:
      {name: recommender, in: path, required: true, schema: {type: string}, example: linker}
    Wait:
      name: wait
      in: query
      description: Answer only when the background work is done.
      schema: {type: boolean, default: false}
  responses:
    Problem:
      description: A refusal or failure. `detail` names the cause.
      content:
        application/problem+json:
          schema:
            type: object
            required: [title, status, detail]
            properties:
              title: {type: string}
              status: {type: integer}
              detail: {type: string}
  schemas:
    Health: {enum: [ok, degraded, unavailable]}
    Status:
      type: object
      required: [status, problems, version, full_access, knowledge_bases, recommenders, models]
      properties:
        status: {$ref: "#/components/schemas/Health"}
        problems: &strings {type: array, items: {type: string}}
        notices:
          type: array
          description: Predictions of the last week that fell short, with the cure.
          items:
            type: object
            required: [recommender, project, kind, count, last, message]
            properties:
              recommender: {type: string}
              project: {type: integer}
              kind: {enum: [partial, timeout, endpoint, unopened, plain_ids]}
              count: {type: integer}
              last: {type: number}
              message: {type: string}
        version: {type: string}
        full_access: {type: boolean, description: False for a token limited to some recommenders.}
        knowledge_bases: {type: array, items: {$ref: "#/components/schemas/KnowledgeBaseStatus"}}
        recommenders: {type: array, items: {$ref: "#/components/schemas/RecommenderStatus"}}
        models: {type: array, items: {$ref: "#/components/schemas/ModelStatus"}}
        workers: {type: integer, description: How many are alive to refit models.}
        jobs:
          type: object
          description: Unfinished background jobs, by kind.
          additionalProperties: {type: integer}
    KnowledgeBaseStatus:
      type: object
      required: [name, source, ready, live, entities, last_sync, progress, error, degraded]
      properties:
        name: {type: string}
        source: {type: string}
        ready: {type: boolean}
        live: {type: boolean}
        entities: {type: integer}
        last_sync: {type: [number, "null"]}
        progress: {type: [string, "null"], description: What a running sync is doing.}
        error: {type: [string, "null"]}
        degraded: {type: boolean}
        warnings: {type: array, items: {type: string}, description: What the last sync left out.}
    RecommenderStatus:
      type: object
      description: Also holds every setting of the recommender.
      required: [name, url, lookup_url, inception, knowledge_bases, embeddings]
      properties:
        name: {type: string}
        url: {type: string, description: With the caller's own token.}
        lookup_url: {type: [string, "null"]}
        inception:
          type: object
          description: The fields of INCEpTION's recommender form, and what to enter.
          additionalProperties: {type: string}
        knowledge_bases: *strings
        embeddings:
          type: object
          required: [state]
          properties:
            state: {enum: ["off", waiting, loading, encoding, ready, missing]}
            model: {type: string}
            encoded: {type: integer}
            total: {type: integer}
            error: {type: [string, "null"]}
    ModelStatus:
      type: object
      required: [recommenders, project, layer, feature, user, annotations, state, history]
      properties:
        recommenders: *strings
        project: {type: integer}
        project_name: {type: [string, "null"]}
        layer: {type: string}
        feature: {type: string}
        user: {type: [string, "null"], description: Null for a model that a project shares.}
        documents: {type: integer}
        annotations: {type: integer}
        rejections: {type: integer}
        dead_links: {type: integer, description: Links to ids that have left the knowledge base.}
        last_train: {type: number}
        last_fit: {type: [number, "null"]}
        fit_seconds: {type: [number, "null"]}
        state: {enum: [fitted, waiting, fitting, failed]}
        error: {type: [string, "null"]}
        importance: {type: object, additionalProperties: {type: number}}
        history:
          type: array
          description: >-
            The links that annotators made, as they stand now, oldest first and in equal steps, against the last
            suggestions that they were sent before making them.
          items:
            type: object
            required: [until, links, suggested, matched]
            properties:
              until: {type: integer, description: Links up to and including this step.}
              links: {type: integer, description: Links in this step.}
              suggested: {type: integer, description: Those whose span had a suggestion.}
              matched: {type: integer, description: Those whose first suggestion was chosen.}
