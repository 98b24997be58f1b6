paths:
  /:
    get:
      summary: The console
      responses:
        "200":
          description: A page for a browser.
          content:
            text/html: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /static/{name}:
    get:
      summary: The console's scripts and styles
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}, example: main.js}
      responses:
        "200": {description: The file.}
        default: {$ref: "#/components/responses/Problem"}
