
// The page gets its data from `source`, which file.js or live.js defines:
//
//   start()           reads the clients, and passes them to setClients
//   changed()         tells it that the address has changed
//   runToKeep()       the run for the next address
//   details(client)   a client's differences, or null if there was no room for them
//   holds(id)         whether a pair can be opened
//   pair(id)          {view, client, run}, or null
//   notHeld(id)       the elements that say why a pair is null
//   findPairs(word)   [{id, client}] for the pairs that have this id
//   ticket(kind, id)  the ticket of a cause, a client or a pair, or null

// clientsOf turns blocks of columns into clients. A client's id is what the address holds of it.
function clientsOf(lists) {
  const clients = [];
  const idOf = name => !lists[0].ids && name.endsWith('…') ? `${name}${clients.length}` : name; // names that were cut may be alike
  for (const list of lists) {
    const text = n => list.texts[n];
    const excuses = list.excuses.map(fields => fields.map(pair => pair.map(text)));
    list.client.forEach((client, i) => clients.push({
      index: clients.length, id: list.ids?.[i] ?? idOf(list.token[i] || client), client, token: list.token[i], delta: list.delta[i], size: list.size[i],
      verdict: text(list.verdict[i]), change: text(list.change[i]), reason: text(list.reason[i]), field: text(list.field[i]),
      pairs: list.pairs[i], compared: list.compared[i], failing: list.failing[i], causes: list.causes[i].map(text),
      excused: excuses[list.excused[i]], searched: '',
    }));
  }
  return clients;
}

// detailsOf takes one client's part from a block of details.
function detailsOf(details, i) {
  const text = n => details.texts[n];
  return {
    worstOnly: details.thin,
    callTotal: details.callTotals[i],
    command: details.commands?.[i],
    missedWrite: details.missed?.[i],
    differences: details.differences[i].map(([field, kind, route, cause, pair, delta, prod, test, hidden, where]) =>
      ({field: text(field), kind: text(kind), route: text(route), cause: text(cause), pair: text(pair), delta, prod, test, hidden: text(hidden), where: text(where)})),
    calls: details.calls[i].map(([change, usual, prod, test, hidden]) => ({change: text(change), usual, prod, test, hidden: text(hidden)})),
  };
}
