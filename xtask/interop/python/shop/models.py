from django.db import models


class Tag(models.Model):
    name = models.SlugField(unique=True)


class Customer(models.Model):
    name = models.CharField(max_length=50, unique=True)
    joined = models.DateTimeField()
    profile = models.JSONField(default=dict)


class Order(models.Model):
    customer = models.ForeignKey(Customer, models.CASCADE, related_name="orders")
    tags = models.ManyToManyField(Tag, blank=True)
    count = models.PositiveIntegerField(default=1)
    price = models.DecimalField(max_digits=8, decimal_places=2)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(price__gte=0), name="priced")]
