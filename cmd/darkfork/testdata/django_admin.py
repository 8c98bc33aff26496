"""Serves Django's admin on a free loopback port, which it prints, with a new database.

django_admin.py DATABASE LAST_NAME

LAST_NAME is one cell in the list of users. The cookie sessionid=dummy-session is logged in.
"""

import sys
from datetime import datetime, timezone
from wsgiref.simple_server import make_server

import django
from django.conf import settings

settings.configure(
    SECRET_KEY="dummy",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    USE_TZ=True,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": sys.argv[1]}},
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


def serve():
    # These need the settings above.
    from django.contrib import admin
    from django.contrib.auth.models import User
    from django.contrib.sessions.models import Session
    from django.core.management import call_command
    from django.core.wsgi import get_wsgi_application
    from django.urls import path

    call_command("migrate", verbosity=0)
    joined = datetime(2026, 1, 5, 9, 30, tzinfo=timezone.utc)
    root = User.objects.create(
        username="root", password="!", is_staff=True, is_superuser=True, date_joined=joined
    )
    for name, last_name in (("ida", "Quillfeather"), ("bo", sys.argv[2])):
        User.objects.create(
            username=name,
            email=f"{name}@example.org",
            last_name=last_name,
            password="!",
            date_joined=joined,
        )
    login = {
        "_auth_user_id": str(root.pk),
        "_auth_user_backend": "django.contrib.auth.backends.ModelBackend",
        "_auth_user_hash": root.get_session_auth_hash(),
    }
    Session.objects.save("dummy-session", login, joined.replace(year=2999))

    urlpatterns.append(path("admin/", admin.site.urls))
    server = make_server("127.0.0.1", 0, get_wsgi_application())
    print(server.server_port, flush=True)
    server.serve_forever()


serve()
