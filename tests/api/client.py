"""A client of the API, and the people who use it."""

import json
from urllib.parse import urlencode

from django.contrib.auth.models import Permission, User
from django.test import Client

ROOT = "/ai/api/"
KEY = "sk-" + "never-shown-0123456789"


class Api:
    """A JSON client. Each call asserts its status, and returns the decoded body."""

    def __init__(self, user=None, **client):
        self.user = user
        self.client = Client(**client)
        if user:
            self.client.force_login(user)

    def send(self, method, path, body=None, content_type="application/json", **extra):
        data = body if isinstance(body, str | bytes) else "" if body is None else json.dumps(body)
        return self.client.generic(method, ROOT + path, data, content_type, **extra)

    def ask(self, method, path, body=None, status=200, **extra):
        response = self.send(method, path, body, **extra)
        assert response.status_code == status, response.getvalue()
        return json.loads(response.getvalue() or "null")

    def get(self, path, status=200, **query):
        return self.ask("GET", f"{path}?{urlencode(query)}", status=status)

    def results(self, path, **query):
        return self.ask("GET", f"{path}?{urlencode(query)}")["results"]

    def post(self, path, body=None, status=201):
        return self.ask("POST", path, body, status)

    def put(self, path, body, status=200):
        return self.ask("PUT", path, body, status)

    def patch(self, path, body, status=200):
        return self.ask("PATCH", path, body, status)

    def delete(self, path, status=204):
        return self.ask("DELETE", path, status=status)


def staff(*codenames, **fields):
    user = User.objects.create(
        **{"username": f"u{User.objects.count()}", "is_staff": True} | fields
    )
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    return user
