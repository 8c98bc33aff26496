'use strict';

const byId = id => document.getElementById(id);

// block reads one of the data elements. It returns null if the page does not have it.
async function block(kind, from = 0) {
  const element = byId(`${kind}-${from}`);
  if (!element) return null;
  if (element.type === 'application/json') return JSON.parse(element.textContent);
  const binary = atob(element.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream('gzip'))).json();
}

async function readClients(run) {
  const reading = [];
  for (let from = 0; byId(`list-${from}`); from += run.listBlock) reading.push(block('list', from));
  const clients = [];
  for (const list of await Promise.all(reading)) {
    const text = n => list.texts[n];
    list.client.forEach((client, i) => clients.push({
      index: clients.length, client, token: list.token[i], delta: list.delta[i], size: list.size[i],
      verdict: text(list.verdict[i]), change: text(list.change[i]), reason: text(list.reason[i]), field: text(list.field[i]),
      pairs: list.pairs[i], compared: list.compared[i], failing: list.failing[i], causes: list.causes[i].map(text),
      searched: '',
    }));
  }
  return clients;
}

// readDetails returns null for a client whose details the page had no room for.
async function readDetails(run, client) {
  const i = client.index % run.detailsBlock;
  const details = await block('details', client.index - i);
  if (!details) return null;
  const text = n => details.texts[n];
  return {
    worstOnly: details.thin,
    missedWrite: details.missed?.[i],
    differences: details.differences[i].map(([field, kind, route, cause, pair, delta, prod, test, hidden]) =>
      ({field: text(field), kind: text(kind), route: text(route), cause: text(cause), pair: text(pair), delta, prod, test, hidden: text(hidden)})),
    calls: details.calls[i].map(([change, usual, prod, test, hidden]) => ({change: text(change), usual, prod, test, hidden: text(hidden)})),
  };
}
