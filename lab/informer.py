"""Lists one kind and then watches it, in a thread."""

import http.client
import json
import socket
import threading
from contextlib import suppress

from lab.client import ApiError


class Informer:
    """`on_change` gets each new state of an object, in the API server's order, and whether it has gone."""

    def __init__(self, kube, kind, on_change, *, everywhere=False, **query):
        self._kube, self._on_change, self._query = kube, on_change, query
        self._path = kube.path(kind, everywhere=everywhere)
        self._objects, self._socket = {}, None
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._run, daemon=True)
        self.relists = 0
        """Changes may have been missed before each."""

    def __enter__(self):
        self._list()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        while self._thread.is_alive():
            if self._socket:
                with suppress(OSError):  # The server has closed it.
                    socket.socket.shutdown(self._socket, socket.SHUT_RDWR)  # Beneath TLS, to wake the reader.
            self._thread.join(0.02)

    def objects(self):
        return list(self._objects.copy().values())

    def _run(self):
        while not self._stop.is_set():
            try:
                self._watch()
            except (OSError, ValueError, ApiError, http.client.HTTPException):
                if not self._stop.wait(0.2):
                    self.relists += 1
                    with suppress(OSError, ApiError, http.client.HTTPException):  # The server is still down.
                        self._list()

    def _list(self):
        listed = self._kube.query(self._path, **self._query)
        self._version = listed["metadata"]["resourceVersion"]
        for uid in self._objects.keys() - {item["metadata"]["uid"] for item in listed["items"]}:
            self._record(self._objects[uid], gone=True)
        for item in listed["items"]:
            self._record(item, gone=False)

    def _watch(self):
        query = self._query | {"watch": 1, "resourceVersion": self._version, "allowWatchBookmarks": "true"}
        with self._kube.stream(self._path, **query) as (self._socket, lines):
            for event in map(json.loads, lines):
                if event["type"] == "ERROR":
                    raise ApiError(event["object"]["code"], event["object"]["message"])
                self._version = event["object"]["metadata"]["resourceVersion"]
                if event["type"] != "BOOKMARK":
                    self._record(event["object"], gone=event["type"] == "DELETED")

    def _record(self, item, gone):
        self._objects[item["metadata"]["uid"]] = item
        if gone:
            del self._objects[item["metadata"]["uid"]]
        self._on_change(item, gone)
