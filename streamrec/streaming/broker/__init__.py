"""Reaching Kafka: connections, sign-in and topics.

It may import `settings` and all below it.
"""
