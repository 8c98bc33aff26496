// Serves json-server on a free loopback port, which it prints, with a new database in memory.
//
//   node json_server.cjs 0|1 [bug]
//
// With bug, version 1 stores each comment under the newest post, whichever it names.

const { createRequire } = require("node:module");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");

const [version, bug] = process.argv.slice(2);
const installed = createRequire(join(process.env.JSON_SERVER_DIR, "package.json"));
const load = (name) => import(pathToFileURL(installed.resolve(name)));
const data = { posts: [], comments: [] };

function version0() {
  const jsonServer = installed("json-server-0");
  const app = jsonServer.create().use(jsonServer.defaults({ logger: false })).use(jsonServer.router(data));
  const server = app.listen(0, "127.0.0.1", () => console.log(server.address().port));
}

// Its own command ignores --host.
async function version1() {
  const { createApp } = await load("json-server-1/lib/app.js");
  const { Low, Memory } = await load("json-server-1/node_modules/lowdb/lib/index.js");
  if (bug) {
    data.comments.push = function (comment) {
      return Array.prototype.push.call(this, { ...comment, postId: data.posts.at(-1).id });
    };
  }
  const app = createApp(new Low(new Memory(), data));
  const server = app.listen(0, () => console.log(server.address().port), "127.0.0.1");
}

({ 0: version0, 1: version1 })[version]();
