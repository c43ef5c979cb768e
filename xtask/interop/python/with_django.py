import io
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import django
import pymysql
from django.conf import settings
from django.contrib import admin
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction
from django.db.models import Avg, Count, Exists, F, OuterRef, StdDev, Subquery, Sum, Window
from django.db.models.functions import Rank, TruncMonth
from django.test import Client
from django.urls import path

from account import HOST, NAME, PASSWORD, PORT, same

urlpatterns = []
CONTRIB = ["admin", "auth", "contenttypes", "sessions", "messages"]
PROCESSORS = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]


def command(*arguments: str) -> str:
    call_command(*arguments, stdout=(output := io.StringIO()))
    return output.getvalue()


def start(migrations: str) -> None:
    pymysql.install_as_MySQLdb()
    (Path(migrations) / "shop_migrations").mkdir()
    (Path(migrations) / "shop_migrations" / "__init__.py").touch()
    sys.path.append(migrations)
    login = {"NAME": NAME, "USER": NAME, "PASSWORD": PASSWORD, "HOST": HOST, "PORT": PORT}
    settings.configure(
        DATABASES={"default": {"ENGINE": "django.db.backends.mysql", **login}},
        INSTALLED_APPS=[*(f"django.contrib.{name}" for name in CONTRIB), "shop"],
        MIGRATION_MODULES={"shop": "shop_migrations"},
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": PROCESSORS},
            }
        ],
        ALLOWED_HOSTS=["testserver"],
        DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
        ROOT_URLCONF=__name__,
        SECRET_KEY="interop",
        STATIC_URL="/static/",
        TIME_ZONE="UTC",
    )
    django.setup()


def use_the_orm() -> None:
    from shop.models import Customer, Order, Tag

    joined = datetime(2024, 3, 5, 6, 7, 8, 9, UTC)
    ann = Customer.objects.create(name="Ann", joined=joined, profile={"vip": True, "a": [1, 2]})
    bo = Customer.objects.create(name="Bo", joined=joined + timedelta(days=40))
    Order.objects.bulk_create(Order(customer=ann, price=price) for price in (1, 3))
    Order.objects.create(customer=bo, price="7.25").tags.add(Tag.objects.create(name="gift"))
    names = Customer.objects.order_by("name").values_list("name", flat=True)
    for condition in [
        {"name__startswith": "A"},
        {"name__iregex": "^a"},
        {"joined__date": joined.date()},
        {"joined__month": 3, "joined__week_day": 3},
        {"joined__lt": F("joined") + timedelta(microseconds=1), "profile__vip": True},
        {"profile__has_key": "a", "profile__contains": {"a": [2]}},
    ]:
        same(list(names.filter(**condition)), ["Ann"])
    same(list(names[1:]), ["Bo"])
    same(sorted(names.filter(name="Bo").union(names.filter(name="Ann"))), ["Ann", "Bo"])
    own = Order.objects.filter(customer=OuterRef("pk")).order_by("-price")
    same(list(names.filter(Exists(own.filter(tags__name="gift")))), ["Bo"])
    dearest = names.annotate(top=Subquery(own.values("price")[:1])).values_list("top", flat=True)
    same(list(dearest), [3, Decimal("7.25")])
    months = Customer.objects.values_list(TruncMonth("joined")).annotate(Count("orders"))
    same(sorted((month.month, count) for month, count in months), [(3, 2), (4, 1)])
    figures = ann.orders.aggregate(s=Sum("price"), a=Avg("price"), d=StdDev("count"))
    same(figures, {"s": 4, "a": 2, "d": 0})
    ranks = Order.objects.annotate(rank=Window(Rank(), order_by="-price")).order_by("price")
    same([order.rank for order in ranks], [3, 2, 1])
    same(bool(names.explain()), True)

    with transaction.atomic():
        locked = Order.objects.select_related("customer").select_for_update(True, of=["self"])
        orders = list(locked)
        for order in orders:
            order.count = 2
        same(Order.objects.bulk_update(orders, ["count"]), 3)
        try:
            with transaction.atomic():
                Order.objects.create(customer=ann, price=-1)
            raise AssertionError("a negative price was accepted")
        except IntegrityError:
            pass
    again = [Customer(name="Bo", joined=joined)]
    Customer.objects.bulk_create(again, update_conflicts=True, update_fields=["joined"])
    same(Customer.objects.get(name="Bo").joined, joined)
    same(Order.tags.through.objects.filter(order__customer__name="Bo").delete()[0], 1)


def use_the_admin() -> None:
    from django.contrib.auth.models import User

    from shop.models import Customer, Order

    admin.site.register(Customer, search_fields=["name"], date_hierarchy="joined")
    admin.site.register(Order, list_filter=["tags"])
    urlpatterns.append(path("admin/", admin.site.urls))
    User.objects.create_superuser("boss", password="secret")
    browser = Client()
    same(browser.login(username="boss", password="secret"), True)
    for page, text in [("", "Orders"), ("shop/customer/?q=an", "1 result"), ("auth/user/", "boss")]:
        same(text in browser.get(f"/admin/{page}").text, True)
    order = {"customer": 1, "count": 4, "price": "2.50", "tags": [1]}
    same(browser.post("/admin/shop/order/add/", order).status_code, 302)
    same(browser.post("/admin/shop/customer/2/delete/", {"post": "yes"}).status_code, 302)
    same(list(Order.objects.order_by("id").values_list("count", flat=True)), [2, 2, 4])


with tempfile.TemporaryDirectory() as folder:
    start(folder)
    command("makemigrations", "shop")
    command("migrate")
    use_the_orm()
    use_the_admin()
    models = command("inspectdb")
    for line in [
        "customer = models.ForeignKey(ShopCustomer, models.DO_NOTHING)",
        "name = models.CharField(unique=True, max_length=50)",
        "price = models.DecimalField(max_digits=8, decimal_places=2)",
        "count = models.PositiveIntegerField()",
        "profile = models.JSONField()",
        "unique_together = (('order', 'tag'),)",
    ]:
        assert line in models, f"{line} is not in\n{models}"
    same(
        connection.introspection.get_constraints(connection.cursor(), "shop_order")["priced"][
            "columns"
        ],
        ["price"],
    )
    command("flush", "--no-input")
    for app in ["shop", "contenttypes", "sessions"]:
        command("migrate", app, "zero")
    same(connection.introspection.table_names(), ["django_migrations"])
