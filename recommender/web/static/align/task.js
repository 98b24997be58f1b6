// The API of one alignment task.

import { get, post, request } from "../shared/api.js";
import { sleep } from "../shared/timing.js";

export async function listTasks() {
  return (await get("alignments")).alignments;
}

export class Task {
  constructor(name) {
    this.name = name;
    this.path = `alignments/${encodeURIComponent(name)}`;
    this.page = `#/align/${encodeURIComponent(name)}`;
  }

  describe() {
    return get(this.path);
  }

  get(route, query, signal) {
    return get(`${this.path}/${route}`, query, signal);
  }

  post(route, body) {
    return post(`${this.path}/${route}`, body);
  }

  delete() {
    return request("DELETE", this.path);
  }

  create(body, onprogress) {
    return this.#finish(request("PUT", this.path, { body }), onprogress);
  }

  import(form, onprogress) {
    return this.#finish(request("POST", `${this.path}/import`, { body: form }), onprogress);
  }

  export(query, onprogress) {
    return this.#finish(request("GET", `${this.path}/export`, { query }), onprogress);
  }

  /** Long work answers 202, and is asked after until it is done. */
  async #finish(sent, onprogress) {
    let response = await sent;
    while (response.status === 202) {
      const { id, progress } = await response.json();
      onprogress(`${progress}…`);
      await sleep(1);
      response = await request("GET", `${this.path}/requests/${id}`);
    }
    return response;
  }
}
