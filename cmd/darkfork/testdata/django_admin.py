"""Serves Django's admin on a free loopback port, which it prints, with a new database.

django_admin.py [bug]

root logs in with dummy-password. With bug, a last name that is edited loses its last letter.
"""

import secrets
import sys
from datetime import datetime, timezone
from wsgiref.simple_server import make_server

import django
import django.utils.timezone
from django.conf import settings

# The history page shows the minute of an edit, which could turn between two copies.
django.utils.timezone.now = lambda: datetime(2026, 1, 5, 9, 30, tzinfo=timezone.utc)

settings.configure(
    SECRET_KEY=secrets.token_hex(),
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],  # for speed
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    USE_TZ=True,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=[
        f"django.contrib.{app}" for app in ("admin", "auth", "contenttypes", "sessions", "messages")
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                ]
            },
        }
    ],
)
django.setup()
urlpatterns = []


def cut_last_name(instance, **_):
    instance.last_name = instance.last_name[:-1]


def serve():
    # These need the settings above.
    from django.contrib import admin
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.core.wsgi import get_wsgi_application
    from django.db.models.signals import pre_save
    from django.urls import path

    call_command("migrate", verbosity=0)
    User.objects.create_superuser("root", password="dummy-password")
    for name, last_name in (("ida", "Quillfeather"), ("bo", "Thistlewood")):
        User.objects.create(
            username=name, email=f"{name}@example.org", last_name=last_name, password="!"
        )
    if "bug" in sys.argv:
        pre_save.connect(cut_last_name, User)

    urlpatterns.append(path("admin/", admin.site.urls))
    server = make_server("127.0.0.1", 0, get_wsgi_application())
    print(server.server_port, flush=True)
    server.serve_forever()


serve()
