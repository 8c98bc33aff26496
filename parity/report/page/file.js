
// block reads one of the file's data elements. It returns null if the file does not have it.
async function block(kind, from = 0) {
  const element = byId(`${kind}-${from}`);
  if (!element) return null;
  if (element.type === 'application/json') return JSON.parse(element.textContent);
  const binary = atob(element.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream('gzip'))).json();
}

// blocks reads all of one kind, whose numbers are size apart.
function blocks(kind, size) {
  const reading = [];
  for (let from = 0; byId(`${kind}-${from}`); from += size) reading.push(block(kind, from));
  return Promise.all(reading);
}

// An item is a whole pair or a ticket. contents has the place and the client of each, by its kind and id.
const contents = new Map();

async function item(part, kind, id) {
  const place = contents.get(`${kind} ${id}`);
  return place ? (await block(part, place.block))[place.at] : null;
}

// indexPairs returns the client of each pair that the file holds or names.
async function indexPairs() {
  const index = new Map([...contents.values()].filter(c => c.kind === 'pair').map(c => [c.id, c.client]));
  (await blocks('details', run.detailsBlock)).forEach((details, n) => details.differences.forEach((_, i) => {
    for (const d of detailsOf(details, i).differences) index.set(d.pair, clients[n * run.detailsBlock + i].id);
  }));
  return [...index].map(([id, client]) => ({id, client, searched: id.toLowerCase()}));
}

let pairIndex;

const source = {
  async start() {
    const about = await block('run');
    about.worstPairs = new Map();
    (await blocks('contents', 1)).forEach((items, block) => items.forEach(([kind, id, client, isWorst], at) => {
      contents.set(`${kind} ${id}`, {kind, id, client, block, at});
      if (isWorst) about.worstPairs.set(client, id);
    }));
    const notice = await block('notice');
    about.isPartial = Boolean(notice);
    if (notice) Object.assign(byId('notice'), {textContent: notice, hidden: false});
    setClients(about, clientsOf(await blocks('list', about.listBlock)));
  },
  changed() {},
  runToKeep: () => '',
  async details(client) {
    const i = client.index % run.detailsBlock;
    const details = await block('details', client.index - i);
    return details && detailsOf(details, i);
  },
  holds: id => contents.has(`pair ${id}`),
  async pair(id) {
    const view = await item('pairs', 'pair', id);
    return view && {view, client: view.client};
  },
  notHeld: id => [make('p', '', 'This file does not hold the pair. If the lake has it, this command shows it whole:'), make('pre', 'command', commandFor('pair', id))],
  async findPairs(word) {
    const part = word.toLowerCase(), shortestPart = 8; // a shorter one is in many ids by chance
    pairIndex ??= indexPairs();
    return (await pairIndex).filter(p => p.searched === part || part.length >= shortestPart && p.searched.includes(part));
  },
  ticket: (kind, id) => item('tickets', kind, id),
};
