// The model's report card: how its lists did beside the obvious ways to make them.
import { byId, fill, say, table } from "./common.js";

const percent = (share) => `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(1)}%`;

function verdict({ rows: [model, best], instead }) {
  if (instead) return `${model.lists} did worse than the simple “${instead}” lists, so those are served.`;
  if (!best || best.gain === null) return `${model.lists} has no baseline that it can be compared with.`;
  const rival = `the best simple baseline, “${best.lists}”`;
  if (best.low > 0) return `${model.lists} beats ${rival}, by ${percent(best.gain).slice(1)}.`;
  if (best.high < 0) return `${model.lists} is behind ${rival}, by ${percent(best.gain).slice(1)}.`;
  return `There is no clear difference between ${model.lists} and ${rival}.`;
}

export function showCard(card) {
  byId("card").hidden = !card;
  if (!card) return;
  const rows = card.rows.map(({ lists, value, gain, low, high }) => [
    lists,
    value.toFixed(4),
    gain === null ? "" : percent(gain),
    low === null ? "" : `${percent(low)} to ${percent(high)}`,
  ]);
  say("card-verdict", verdict(card));
  fill("card-rows", [table(["Lists", card.measure, "The model's gain", "95% interval"], rows)]);
  say("card-terms", `${card.measure} is higher when what people went on to choose is nearer the top. It was measured on ${card.judged_on}.`);
}
