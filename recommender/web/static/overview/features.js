// The ranker's features in plain words. One that is not listed is shown by its name.

const MEANINGS = {
  spelling: "Spelt like one of its names",
  sorted_spelling: "Same words in any order",
  label_spelling: "Spelt like its label",
  nearly_equal: "Nearly the same as a name",
  exact: "The same as a name",
  exact_label: "The same as its label",
  mention_covered: "Mention’s words are in the name",
  name_covered: "Name’s words are in the mention",
  both_covered: "Mention and name share their words",
  last_word: "Same last word",
  numbers_agree: "Numbers agree",
  shortens: "A short form of the name",
  meaning: "Close in meaning",
  meaning_behind: "Meaning, against the best rival",
  description_near: "Description fits nearby words",
  description_anywhere: "Description fits the text",
  description_meaning: "Description is close in meaning",
  size: "Size of the entity",
  names: "Number of names",
  references: "How often others refer to it",
  linked_before: "Mention was linked to it before",
  link_share: "Share of the mention’s earlier links",
  short_form_share: "Share of the short form’s earlier links",
  entity_used: "Entity was linked before",
  entity_uses: "How often the entity was linked",
  learnt_spelling: "Spelt like a linked mention",
  learnt_nearly_equal: "Nearly the same as a linked mention",
  rejected: "Rejected before",
  named_elsewhere: "Named elsewhere in the text",
  parent_named: "Its parent is in the text",
  parent_follows: "Its parent follows the mention",
  child_named: "A child of it is in the text",
  sibling_named: "A sibling of it is in the text",
  related_named: "A related entity is in the text",
};

export function featureMeaning(name) {
  return MEANINGS[name] ?? name.replaceAll("_", " ");
}
