// Print a user's feed, a page at a time: node frontend.mjs USER
import { createClient } from "redis";

const redis = await createClient({ url: process.env.STREAMREC_REDIS_URL }).connect();
const key = `streamrec:feed:${process.argv[2]}`;
let cursor = "";
do {
  const page = JSON.parse(await redis.fCall("streamrec_feed", { keys: [key], arguments: ["25", cursor] }));
  for (const post of page.items) console.log(`${post.title} (${post.reason})`);
  cursor = page.cursor;
} while (cursor);
await redis.close();
