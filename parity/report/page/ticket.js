
// copyButton is as the template "copy" makes it.
function copyButton(kind, id) {
  return make('span', 'copy', withAttributes(make('button', 'primary', 'Copy ticket'), {'data-ticket': kind, 'data-id': id}),
    withAttributes(make('span', 'copied'), {role: 'status', 'data-own': ''}));
}

// commandFor leaves out what does not print, which a terminal could act on.
const commandFor = (kind, id) => `${run.commands[kind]} '${id.replace(/\p{C}/gu, '').replaceAll("'", "'\\''")}'`;

// briefTicket is for what the file had no room for a ticket of. No line of a payload's can end its code block.
async function briefTicket(kind, id) {
  const client = kind === 'client' && clientNamed(id);
  const {differences = [], command = commandFor(kind, client ? client.token || client.client : id)} = client && await source.details(client) || {};
  const facts = [
    `Run ${run.name}`,
    client ? `Client ${client.client}: ${client.verdict}, ${number(client.failing)} failing of ${counted(client.compared, 'compared pair')}` : `The ${kind} ${id}`,
    client?.reason && `Reason: ${client.reason}`,
    ...differences.map(d => `At ${d.field} on ${d.route}: expected ${d.prod}, actual ${d.test} (pair ${d.pair})`),
    ...(client ? client.causes : [id]).filter(cause => run.causes.has(cause)).map(cause => `Cause ${cause}: ${run.causes.get(cause).join(', ')}`),
  ];
  const name = client ? client.client : id, verdict = client ? `: ${client.verdict}` : '';
  const title = `${kind[0].toUpperCase()}${kind.slice(1)} \`${name.replace(/[`\p{C}]/gu, '')}\`${verdict}`;
  return [`# ${title}`, '', '```text', ...facts.filter(Boolean), '```', '',
    'This prints the whole ticket:', '', '```sh', `${command} --format markdown`, '```', ''].join('\n');
}

// copyText returns whether it has copied. A page from plain http has no navigator.clipboard.
async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    let copied = false;
    const supply = event => {
      event.preventDefault();
      event.clipboardData.setData('text/plain', text);
      copied = true;
    };
    document.addEventListener('copy', supply);
    document.execCommand('copy');
    document.removeEventListener('copy', supply);
    return copied;
  }
}

const copiedShownMS = 5000;

on('click', '[data-ticket]', async button => {
  const status = button.nextElementSibling, {ticket: kind, id} = button.dataset;
  status.replaceChildren(make('span', 'muted', 'Copying…'));
  let text;
  try {
    text = await source.ticket(kind, id) ?? await briefTicket(kind, id);
  } catch (error) {
    status.replaceChildren(make('span', 'fail', `Not copied: ${error.message}.`));
    return;
  }
  if (await copyText(text)) {
    const done = make('span', 'pass', '✓ Copied, as Markdown');
    status.replaceChildren(done);
    setTimeout(() => done.remove(), copiedShownMS);
    return;
  }
  const area = withAttributes(make('textarea', '', text), {readonly: '', rows: 6, 'aria-label': 'The ticket'});
  status.replaceChildren(make('span', 'fail', 'The browser would not copy. The ticket is selected: copy it yourself.'), area);
  area.focus();
  area.select();
});
