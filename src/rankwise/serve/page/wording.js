// The server's messages are written for its operator. These are the same things for a merchandiser.
const REWORDINGS = [
  [/^A cap per group needs.*/, "This model's items have no groups, so a limit per group cannot apply."],
  [/^To (\w+) a tag, rankwise needs.*/, "This model's items have no tags, so there is none to $1."],
  [/^(--min-distance|A strength) needs the items'.*/, "This model cannot tell how alike its items are, since they have no tags."],
  [/^--pin puts (.*) in one list, but --max-per-group allows (\d+) of (.*?)\. Drop.*/, "The pinned items $1 are more than the $2 that group $3 may have."],
  [/^--pin puts (.*) in one list, but they are nearer.*/, "The pinned items $1 are more alike than the least distance allows."],
  [/^--boost names (.*), which .* rules out.*/, "Item $1 is excluded or unavailable, so its boost has no effect."],
  [/^--boost names .* that no item has: (.*)/, "No item has the boosted tag $1"],
  [/^--(pin|boost|exclude) /, "A rule to $1 "],
  [/, which is this server's --max-n/, ", which is this server's limit"],
  [/^body\.[\w.]+: /, ""],
];

export const inPlainWords = (text) => REWORDINGS.reduce((said, [pattern, words]) => said.replace(pattern, words), text);
