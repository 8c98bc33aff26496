
const anyToken = /(\[[a-z]+:[0-9a-f]{16}\])/;

const titled = (element, title) => withAttributes(element, {title});

// withTokens returns a text as nodes, in which each hidden value is set apart.
const withTokens = text => text.split(anyToken).map((part, i) =>
  i % 2 ? titled(make('span', 'pv-token', part), 'A hidden value. Equal values have equal tokens.') : part);

// parted returns the nodes of a text, and highlights the words in which it differs from another.
function parted(text, other) {
  if (!text || !other || text === other) return withTokens(text);
  const split = whole => whole.match(/\[[a-z]+:[0-9a-f]{16}\]|-?[\p{L}\p{N}_.]+|[^]/gu);
  const [own, theirs] = [split(text), split(other)];
  const shorter = Math.min(own.length, theirs.length);
  let head = 0, tail = 0;
  while (head < shorter && own[head] === theirs[head]) head++;
  while (tail < shorter - head && own.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const part = (from, to) => withTokens(own.slice(from, to).join(''));
  const end = own.length - tail;
  return [...part(0, head), head < end && make('mark', '', ...part(head, end)), ...part(end)];
}
