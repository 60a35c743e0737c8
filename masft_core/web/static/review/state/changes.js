// Makes the changes that the server takes.

/** A longer quote would crowd the browser's storage. The server then takes it from the span. */
const LONGEST_QUOTE = 20_000;

/**
 * A label with only the fields that an annotator gives it.
 * @param {Label} label
 */
export const ownFields = ({ label_id, mode_id, span, agent, note, origin }) => ({
  label_id,
  mode_id,
  span,
  agent: agent ?? null,
  note: note ?? "",
  origin: origin ?? "",
});

/** @param {Trace} trace @param {Label} label @returns {Change} */
export function putLabel(trace, label) {
  const quote = label.span && trace.quote(label.span, LONGEST_QUOTE);
  return { action: "put_label", label: { ...ownFields(label), quote: quote?.whole ? quote.text : null } };
}

/** @param {Cause[]} causes */
export const ranked = (causes) => causes.map(({ agent, turn, reason }, at) => ({ rank: at + 1, agent, turn, reason }));

/** @param {Cause[]} causes @returns {Change} */
export const setAttributions = (causes) => ({ action: "set_attributions", attributions: ranked(causes) });

/**
 * A verdict vouches only for the modes, and an adjudication only for the reviews, that the page shows.
 * @param {PageState} page @param {Status} status @returns {Change}
 */
export const setStatus = ({ codebook, view }, status) => ({
  action: "set_status",
  status,
  modes: codebook.modes.map(({ id }) => id),
  rests_on: view.rests_on,
});
