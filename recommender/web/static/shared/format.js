// Numbers, dates and identifiers as people read them.

export const number = new Intl.NumberFormat("en").format;
export const percent = new Intl.NumberFormat("en", { style: "percent" }).format;

export function counted(count, one, many = `${one}s`) {
  return `${number(count)} ${count === 1 ? one : many}`;
}

export function moment(seconds) {
  if (!seconds) return "Not yet";
  return new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/** The last part of an IRI. */
export function localName(iri) {
  return iri.split(/[/#]/).findLast(Boolean) ?? iri;
}

/** Whose annotations a model has learnt from. */
export function modelOwner(model) {
  const name = model.project_name ? ` “${model.project_name}”` : "";
  return `${model.user ?? "Everyone"}, project ${model.project}${name}`;
}

export function modelFeature(model) {
  return `${model.layer.split(".").at(-1)} · ${model.feature}`;
}

export function modelKey({ recommenders, project, project_name, user, layer, feature }) {
  return JSON.stringify([recommenders, project, project_name, user, layer, feature]);
}

export function newestFirst(models) {
  return models.toSorted((a, b) => b.last_train - a.last_train);
}
