// Print a user's feed from a cluster, a page at a time: node cluster_frontend.mjs USER
import { crc32 } from "node:zlib";
import { createCluster } from "redis";

const url = new URL(process.env.STREAMREC_REDIS_URL);
const redis = await createCluster({
  rootNodes: [{ url: url.href }],
  minimizeConnections: true, // so that a node that is down stops only its own users
  // The other nodes get nothing from the URL.
  defaults: {
    username: decodeURIComponent(url.username) || undefined,
    password: decodeURIComponent(url.password),
    socket: { tls: url.protocol === "rediss:" },
  },
}).connect();
const user = process.argv[2];
const shards = Number(process.env.STREAMREC_SHARDS || (await redis.hGet("streamrec:{0}:site", "shards")));
const key = `streamrec:{${crc32(user) % shards}}:feed:${user}`;
let cursor = "";
do {
  const page = JSON.parse(await redis.fCall("streamrec_feed", { keys: [key], arguments: ["25", cursor] }));
  for (const post of page.items) console.log(`${post.title} (${post.reason})`);
  cursor = page.cursor;
} while (cursor);
await redis.close();
