"""Many records go to Kafka as whole batches, and land where they would have one by one."""

from collections import defaultdict

from streamrec import Producer


def test_keys_order_and_large_values_are_as_for_single_records(stack):
    topic, values = f"{stack.prefix}.votes", [b"%d" % n for n in range(10_500)]
    values[7] = values[7].ljust(900_000)
    with Producer(stack.kafka.address, prefix=stack.prefix, partitions=3) as producer:
        producer.write_records((topic, b"key%d" % (n % 50), v) for n, v in enumerate(values))
    places, found = defaultdict(set), defaultdict(list)
    for record in stack.read("votes"):
        places[record.key()].add(record.partition())
        found[record.key()].append(record.value())
    assert found == {b"key%d" % n: values[n::50] for n in range(50)}
    assert {*map(frozenset, places.values())} == {frozenset([n]) for n in range(3)}
