paths:
  /alignments:
    get:
      summary: List the alignment tasks
      responses:
        "200":
          description: Every task, by name.
          content:
            application/json:
              schema:
                type: object
                required: [alignments]
                properties:
                  alignments: {type: array, items: {$ref: "#/components/schemas/AlignmentTask"}}
        default: &problem {$ref: "#/components/responses/Problem"}

  /alignments/{name}:
    parameters: &task
      - {name: name, in: path, required: true, schema: {type: string, maxLength: 100}}
    put:
      summary: Create a task, or replace its graphs and settings
      description: >-
        Labels are kept, and stated matches follow the new graphs. If those lack a labelled node,
        the answer is 409.
      parameters: &wait
        - $ref: "#/components/parameters/Wait"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [left, right]
              properties:
                left: {$ref: "#/components/schemas/AlignmentGraph"}
                right: {$ref: "#/components/schemas/AlignmentGraph"}
                aligner: &aligner {type: string, enum: [auto, gcn], default: auto}
                remove_exclusives: &off {type: boolean, default: false}
                seed_labels: &on {type: boolean, default: true}
                drop_stale_labels: *off
          multipart/form-data:
            schema:
              type: object
              description: For each side, a file or the name of a configured knowledge base.
              properties:
                left: &file {type: string, format: binary}
                right: *file
                left_names: *file
                right_names: *file
                left_kb: &text {type: string}
                right_kb: *text
                left_scope: &texts {type: array, items: *text}
                right_scope: *texts
                left_name_fields: *texts
                right_name_fields: *texts
                aligner: *aligner
                remove_exclusives: *off
                seed_labels: *on
                drop_stale_labels: *off
      responses:
        "200":
          description: The task, with the labels that its graphs stated and the number dropped.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/AlignmentTask"
                  - type: object
                    properties:
                      seeded:
                        type: object
                        properties:
                          batch: &batch {type: [integer, "null"], description: What to undo.}
                          matches: &count {type: integer}
                          overruled: {type: integer, description: Stated, but a person decided otherwise.}
                      dropped: *count
        "202": &pending {$ref: "#/components/responses/AlignmentPending"}
        default: *problem
    get:
      summary: What was read, the labels, the estimate and the state of the fit
      description: With `wait`, it answers once the fit reflects every label.
      parameters: *wait
      responses:
        "200":
          description: The task.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AlignmentTask"}
        default: *problem
    delete:
      summary: Delete a task with its labels
      responses:
        "204": {description: Deleted.}
        default: *problem

  /alignments/{name}/labels:
    parameters: *task
    get:
      summary: Every label
      responses:
        "200":
          description: In the form in which they are sent.
          content: &labels
            application/json:
              schema: {$ref: "#/components/schemas/AlignmentLabels"}
        default: *problem
    post:
      summary: Store labels, all or none
      requestBody: {content: *labels}
      responses:
        "200": &added
          description: The labels are on disk.
          content:
            application/json:
              schema:
                type: object
                required: [batch, added, labels]
                properties:
                  batch: *batch
                  added: *count
                  labels: &counts {$ref: "#/components/schemas/AlignmentCounts"}
                  skipped:
                    type: object
                    description: For an import, the rows left out, by reason.
                    additionalProperties: *count
                  notes: {type: array, items: *text, description: "The same in sentences, with the rows."}
        default: *problem
    delete:
      summary: Remove the given labels, all or none
      requestBody: {content: *labels}
      responses:
        "200": &removed
          description: What was removed, and what is left.
          content:
            application/json:
              schema:
                type: object
                required: [removed, labels]
                properties:
                  batch: *batch
                  removed: {$ref: "#/components/schemas/AlignmentLabels"}
                  restored: {$ref: "#/components/schemas/AlignmentLabels"}
                  labels: *counts
        default: *problem

  /alignments/{name}/decisions:
    parameters: *task
    get:
      summary: A page of the labels, with who gave them and when, or of the inferred links
      parameters:
        - name: status
          in: query
          schema: {type: string, enum: [labelled, confirmed, stated, inferred], default: labelled}
        - {name: relation, in: query, schema: &relation {$ref: "#/components/schemas/Relation"}}
        - {name: annotator, in: query, schema: &person {type: string, maxLength: 100}}
        - {name: q, in: query, description: "Words of either node's names, years or id.", schema: &query {type: string, maxLength: 500}}
        - name: order
          in: query
          description: Labels by time, inferred links by confidence.
          schema: {type: string, enum: [descending, ascending], default: descending}
        - &offset {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 25}}
      responses:
        "200":
          description: The page, and how many there are in all.
          content:
            application/json:
              schema:
                type: object
                required: [decisions, total, generation]
                properties:
                  decisions: &decisions {type: array, items: {$ref: "#/components/schemas/AlignmentDecision"}}
                  total: *count
                  generation: &generation {type: integer, description: Send it as `seen`.}
        default: *problem
    post:
      summary: Store, change or remove labels, unless that overlooks another decision
      description: Sending the same request again changes nothing.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [decisions, seen]
              properties:
                decisions:
                  type: array
                  items:
                    type: object
                    required: [relation]
                    properties: {relation: *relation, left: &optional-text {type: [string, "null"]}, right: *optional-text}
                seen: &seen {type: integer, description: The `generation` of the view that they were made on.}
                annotator: *person
                rivals:
                  type: string
                  enum: [ask, replace, keep]
                  default: ask
                  description: >-
                    What becomes of other matches of the same nodes. Anything but `ask` also
                    replaces the labels that were seen and are contradicted.
      responses:
        "200": *added
        "409":
          description: Nothing was stored. `conflicts` has up to 50 of the decisions in the way.
          content:
            application/problem+json:
              schema:
                type: object
                required: [detail]
                properties: {detail: *text, conflicts: *decisions, total: *count, generation: *generation}
        default: *problem

  /alignments/{name}/history:
    parameters: *task
    get:
      summary: The batches that can be undone, the latest first
      parameters:
        - {name: annotator, in: query, schema: *person}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 10}}
      responses:
        "200":
          description: Each with up to three of its changes.
          content:
            application/json:
              schema:
                type: object
                required: [batches]
                properties:
                  batches:
                    type: array
                    items:
                      type: object
                      required: [batch, annotator, time, added, removed, changes]
                      properties:
                        batch: *count
                        annotator: *text
                        time: &time {type: number, description: Seconds since 1970.}
                        added: *count
                        removed: *count
                        changes: *decisions
        default: *problem

  /alignments/{name}/curve:
    parameters: *task
    get:
      summary: The estimate over the answers so far
      responses:
        "200":
          description: Up to 200 points, each with the number of `answers` that its fit had.
          content:
            application/json:
              schema:
                type: object
                required: [points]
                properties:
                  points:
                    type: array
                    items:
                      allOf:
                        - &estimate {$ref: "#/components/schemas/AlignmentEstimate"}
                        - {type: object, required: [answers], properties: {answers: *count}}
        default: *problem

  /alignments/{name}/undo:
    parameters: *task
    post:
      summary: Take back a batch of labels, by default the annotator's latest
      description: What it replaced comes back. A named annotator can undo only their own batches.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                annotator: &annotator {type: string, maxLength: 100, default: ""}
                batch: *count
                seen: *seen
      responses:
        "200": *removed
        default: *problem

  /alignments/{name}/import:
    parameters: *task
    post:
      summary: Store the labels in a table, or in an SSSOM, RDF or OAEI file, all or none
      parameters:
        - $ref: "#/components/parameters/Wait"
        - {name: accept_inferred, in: query, schema: *off}
        - {name: annotator, in: query, schema: *annotator}
      requestBody:
        required: true
        content:
          application/octet-stream: {schema: *file}
          multipart/form-data:
            schema: {type: object, required: [file], properties: {file: *file, metadata: *file}}
      responses:
        "200": *added
        "202": *pending
        default: *problem

  /alignments/{name}/export:
    parameters: *task
    get:
      summary: Confirmed and inferred links as a file
      parameters:
        - $ref: "#/components/parameters/Wait"
        - name: format
          in: query
          schema: {type: string, enum: [csv, sssom, turtle, oaei], default: csv}
        - {name: inferred, in: query, schema: *on}
        - {name: threshold, in: query, schema: {type: number, minimum: 0, maximum: 1}}
      responses:
        "200":
          description: The file.
          content:
            text/csv: {schema: *text}
            text/tab-separated-values: {schema: *text}
            text/turtle: {schema: *text}
            application/rdf+xml: {schema: *text}
        "202": *pending
        default: *problem

  /alignments/{name}/rank:
    parameters: *task
    get:
      summary: The nodes to label next
      parameters:
        - $ref: "#/components/parameters/Wait"
        - {name: strategy, in: query, schema: &strategy {$ref: "#/components/schemas/Strategy"}}
        - {name: limit, in: query, schema: &limit {type: integer, minimum: 1, default: 50}}
        - {name: seed, in: query, schema: &seed {type: integer, minimum: 0, default: 0}}
      responses: &ranked
        "200":
          description: The best first.
          content:
            application/json:
              schema:
                type: object
                required: [nodes]
                properties:
                  nodes:
                    type: array
                    items:
                      type: object
                      required: [side, node, score, reason]
                      properties:
                        side: &side {type: string, enum: [left, right]}
                        node: *text
                        score: {type: number}
                        reason: *text
        "202": *pending
        default: *problem
    post:
      summary: The nodes to label next, from a pool
      parameters: *wait
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                strategy: *strategy
                limit: *limit
                seed: *seed
                pool: &nodes-by-side
                  type: object
                  properties:
                    left: &nodes {type: array, items: *text}
                    right: *nodes
      responses: *ranked

  /alignments/{name}/candidates:
    parameters: *task
    post:
      summary: Likely partners among the other side's unlabelled nodes
      parameters: *wait
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                side: *side
                limit: {type: integer, minimum: 1, default: 30}
                nodes: *nodes
      responses:
        "200":
          description: For the given nodes, or else for every unlabelled one.
          content:
            application/json:
              schema:
                type: object
                required: [candidates]
                properties:
                  candidates:
                    type: object
                    additionalProperties:
                      type: array
                      items:
                        type: object
                        required: [node, score]
                        properties: {node: *text, score: {type: number}}
        "202": *pending
        default: *problem

  /alignments/{name}/requests/{request_id}:
    parameters:
      - {name: name, in: path, required: true, schema: *text}
      - {name: request_id, in: path, required: true, schema: *text}
    get:
      summary: The outcome of a request that was answered with 202
      parameters: *wait
      responses:
        "200": {description: What the request itself would have answered.}
        "202": *pending
        default: *problem

  /alignments/{name}/next:
    parameters: *task
    post:
      summary: Lease the next node to label
      description: >-
        Answers at once from the latest fit. An annotator gets the same node until it is labelled
        or skipped, and others get different ones. With `node`, goes back to that node, unless it
        is `held_by` someone else.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                annotator: *annotator
                side: *side
                node: *text
                reset_skips: *off
      responses:
        "200":
          description: "`next` is null when no node is left for this annotator."
          content:
            application/json:
              schema:
                type: object
                required: [next, skipped, lease_seconds]
                properties:
                  next:
                    oneOf: [{$ref: "#/components/schemas/NodeComparison"}, {type: "null"}]
                  generation: *generation
                  held_by: *optional-text
                  with_others: {type: array, items: *text, description: Who else holds a node.}
                  skipped: *count
                  lease_seconds: *count
        default: *problem

  /alignments/{name}/skip:
    parameters: *task
    post:
      summary: Keep a node from one annotator for a day
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [side, node]
              properties: {side: *side, node: *text, annotator: *annotator}
      responses:
        "204": {description: Skipped.}
        default: *problem

  /alignments/{name}/node:
    parameters: *task
    get:
      summary: A node beside its likeliest partners, or beside the given one
      parameters:
        - &side-parameter {name: side, in: query, required: true, schema: *side}
        - {name: node, in: query, required: true, schema: *text}
        - {name: partner, in: query, schema: *text}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 30, default: 5}}
      responses:
        "200":
          description: From the latest fit.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/NodeComparison"}
        default: *problem

  /alignments/{name}/search:
    parameters: *task
    get:
      summary: Find nodes of one side by any name, year or id
      parameters:
        - *side-parameter
        - {name: q, in: query, required: true, schema: *query}
        - *offset
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 10}}
      responses:
        "200":
          description: The best first. Labelled nodes are included.
          content:
            application/json:
              schema:
                type: object
                required: [nodes]
                properties:
                  nodes: {type: array, items: &node {$ref: "#/components/schemas/AlignmentNode"}}
                  total: *count
        default: *problem

components:
  responses:
    AlignmentPending:
      description: Still at work. GET the address in `status`, which is also the Location.
      content:
        application/json:
          schema:
            type: object
            required: [id, status, progress]
            properties: {id: *text, status: *text, progress: *text}
  schemas:
    Strategy:
      type: string
      default: auto
      enum: [auto, random, degree, betweenness, closeness, harmonic, pagerank, vertex-cover, coreset,
        entropy, variation-ratio, bald, certainty-entropy, certainty-variation-ratio, certainty-bald,
        learning]
    AlignmentGraph:
      type: object
      description: One of `kb`, `triples` and `stored`.
      properties:
        kb: *text
        triples: {type: array, items: {type: array, items: *text, minItems: 3, maxItems: 3}}
        stored: {type: boolean, description: What the task has read for this side before.}
        names: {type: object, additionalProperties: *text}
        scope: {type: array, items: *text, description: The types or classes to align.}
        name_fields: {type: array, items: *text, description: The fields whose values make a name.}
    Relation:
      type: string
      enum: [match, exclusive, different, broader, narrower, none]
      description: "`broader` says that the right node is the broader one. `none` removes a label."
    AlignmentDecision:
      type: object
      required: [left, right, relation]
      properties:
        left: &end
          type: [object, "null"]
          properties: {node: *text, name: *text, summary: *text}
        right: *end
        relation: *relation
        status: {type: string, enum: [confirmed, stated, inferred]}
        batch: *count
        annotator: *text
        time: *time
        confidence: {type: number, description: Of an inferred link.}
        reason: {type: string, description: For an inferred link.}
        clash: {type: string, enum: [contradiction, rival, unseen], description: In a 409.}
    AlignmentEstimate:
      type: object
      description: Of the default export. Null before the first fit, and with the GCN.
      required: [precision, recall, in_doubt, settled]
      properties:
        precision: {type: [number, "null"]}
        recall: {type: [number, "null"]}
        in_doubt: *count
        settled: {type: boolean, description: Whether more answers would add little.}
    AlignmentLabels:
      type: object
      properties:
        matches: &pairs {type: array, items: {type: array, items: *text, minItems: 2, maxItems: 2}}
        exclusive: *nodes-by-side
        different: *pairs
        broader: *pairs
        narrower: *pairs
        annotator: *annotator
    AlignmentCounts:
      type: object
      required: [matches, exclusive]
      properties:
        matches: *count
        exclusive: {type: object, properties: {left: *count, right: *count}}
        different: *count
        broader: *count
        narrower: *count
    AlignmentTask:
      type: object
      required: [name, aligner, left, right, labels, inferred, estimate, fit]
      properties:
        name: *text
        aligner: *aligner
        remove_exclusives: *off
        seed_labels: *on
        created: *time
        generation: *generation
        left: &sizes
          type: object
          properties:
            source: {type: string, description: 'A knowledge base, a file, or "triples".'}
            nodes: *count
            triples: *count
            named: *count
            unlabelled: *count
            types: &terms
              type: array
              items: {type: object, properties: {id: *text, name: *text, count: *count}}
            fields: *terms
            examples:
              type: array
              items:
                type: object
                properties: {node: *text, name: *text, fields: *pairs}
            left_out: *texts
            scope: *texts
            name_fields: *texts
            available:
              type: object
              description: The types and fields that `scope` and `name_fields` may name.
              properties: {types: *terms, fields: *terms}
        right: *sizes
        labels: *counts
        stated: {type: integer, description: The labels that only the files state.}
        answers: {type: integer, description: The labels that people gave.}
        estimate: *estimate
        inferred: {type: integer, description: The links that the latest fit inferred.}
        fit:
          type: object
          properties:
            ready: {type: boolean, description: Whether a fit has chosen the nodes to ask about.}
            current: {type: boolean, description: Whether it reflects every label.}
            progress: *optional-text
            error: *optional-text
    AlignmentNode:
      type: object
      required: [side, node, name, triples, status, partners]
      properties:
        side: *side
        node: *text
        name: {type: string, description: Empty if it has none.}
        summary: {type: string, description: Its values in a line.}
        names: *texts
        types: *texts
        fields: *pairs
        decisions: *decisions
        triples: *count
        status: {type: string, enum: [unlabelled, matched, exclusive]}
        partners: *nodes
    NodeComparison:
      allOf:
        - *node
        - type: object
          required: [neighbours, candidates]
          properties:
            reason: {type: string, description: Why it is next.}
            generation: *generation
            neighbours: &neighbours
              type: array
              description: Up to 40, the shared ones first.
              items:
                type: object
                required: [node, name, relations, shared]
                properties:
                  node: *text
                  name: *text
                  relations:
                    type: array
                    items:
                      type: object
                      properties:
                        relation: *text
                        direction: {type: string, enum: [in, out]}
                  shared:
                    type: [object, "null"]
                    description: Its partner, if that is a neighbour of the node opposite.
                    properties:
                      node: *text
                      status: {type: string, enum: [confirmed, inferred]}
            candidates:
              type: array
              items:
                allOf:
                  - *node
                  - type: object
                    required: [score, shared, neighbours]
                    properties:
                      score:
                        type: [number, "null"]
                        description: Null if the fit has not scored this pair.
                      shared: *count
                      evidence:
                        type: object
                        required: [fields, reason]
                        properties:
                          reason: *text
                          fields:
                            type: array
                            items:
                              type: object
                              properties:
                                left_field: *optional-text
                                right_field: *optional-text
                                left_values: *texts
                                right_values: *texts
                                outcome:
                                  type: string
                                  enum: [agrees, similar, contradicts, differs, missing, unpaired]
                      neighbours: *neighbours
