"""Print each user's newest feed, until none has come for three seconds."""

import asyncio
import json
import os

from aiokafka import AIOKafkaConsumer


async def main():
    versions = {}
    async with AIOKafkaConsumer(
        "streamrec.recommendations",
        bootstrap_servers=os.environ["STREAMREC_KAFKA"],
        auto_offset_reset="earliest",
    ) as consumer:
        while fetched := await consumer.getmany(timeout_ms=3_000):
            for record in (record for records in fetched.values() for record in records):
                if not (user := record.key.decode()):
                    continue  # it only lets Kafka compact
                if record.value is None:
                    print(user, "was erased")
                elif (feed := json.loads(record.value))["version"] > versions.get(user, 0):
                    versions[user] = feed["version"]
                    print(user, [item["post_id"] for item in feed["items"]])


asyncio.run(main())
