from decimal import Decimal

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import orm
from sqlalchemy.dialects.mysql import insert

from account import HOST, NAME, PASSWORD, PORT, same


class Base(orm.DeclarativeBase):
    pass


class Author(Base):
    __tablename__ = "author"
    __table_args__ = {"comment": "Who writes"}
    id = sa.Column(sa.Integer, primary_key=True)
    name = sa.Column(sa.String(50), nullable=False, unique=True, comment="In full")
    active = sa.Column(sa.Boolean, server_default=sa.true())
    joined = sa.Column(sa.DateTime, server_default=sa.func.now())
    profile = sa.Column(sa.JSON)
    books = orm.relationship("Book", passive_deletes=True, cascade="all, delete")


class Book(Base):
    __tablename__ = "book"
    __table_args__ = (sa.CheckConstraint("price >= 0", name="price_is_positive"),)
    id = sa.Column(sa.BigInteger, primary_key=True)
    author_id = sa.Column(sa.ForeignKey("author.id", ondelete="CASCADE", name="by"), nullable=False)
    title = sa.Column(sa.String(100), index=True)
    price = sa.Column(sa.Numeric(8, 2))
    kind = sa.Column(sa.Enum("novel", "poems"), server_default="novel")
    text = sa.Column(sa.Text)


def differences() -> list:
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True})
        return compare_metadata(context, Base.metadata)


url = sa.URL.create("mysql+pymysql", NAME, PASSWORD, HOST, PORT, NAME)
engine = sa.create_engine(url, pool_pre_ping=True, isolation_level="READ COMMITTED")
Base.metadata.create_all(engine)
same(differences(), [])

with orm.Session(engine) as session:
    books = [Book(title="One", price=Decimal("9.50")), Book(title="Two", price=3, kind="poems")]
    session.add_all([Author(name="Ann", profile={"a": [1, 2]}, books=books), Author(name="Bo")])
    session.commit()
    totals = sa.select(Book.author_id, sa.func.sum(Book.price).label("sum"))
    totals = totals.group_by(Book.author_id).subquery()
    joined = sa.select(Author.name, totals.c.sum).outerjoin(totals).order_by(Author.name)
    same(session.execute(joined).all(), [("Ann", Decimal("12.50")), ("Bo", None)])
    names = sa.select(Author.name)
    same(session.scalars(names.where(Author.books.any(Book.title.ilike("t%")))).all(), ["Ann"])
    same(session.scalars(names.where(Author.profile[("a", 1)].as_integer() == 2)).all(), ["Ann"])
    same(session.scalars(names.where(Author.id.in_([]))).all(), [])
    same(len(session.scalars(names.with_for_update(skip_locked=True)).all()), 2)

    upsert = insert(Author).values(name="Bo", active=False)
    session.execute(upsert.on_duplicate_key_update(active=upsert.inserted.active))
    by_ann = sa.update(Book).where(Book.author_id == Author.id, Author.name == "Ann")
    same(session.connection().execute(by_ann.values(price=Book.price * 2)).rowcount, 2)
    try:
        with session.begin_nested():
            session.add(Book(author_id=1, price=-1))
        raise AssertionError("a negative price was accepted")
    except sa.exc.DBAPIError as error:
        same(error.orig.args[0], 3819)
    session.execute(sa.delete(Author).where(Author.active))
    same((session.scalars(names).all(), session.query(Book).count()), (["Bo"], 0))
    session.commit()

reflected = sa.MetaData()
reflected.reflect(engine)
for name, table in Base.metadata.tables.items():
    shape = [(column.name, column.nullable, column.comment) for column in table.columns]
    same([(it.name, it.nullable, it.comment) for it in reflected.tables[name].columns], shape)
inspector = sa.inspect(engine)
same(inspector.get_foreign_keys("book")[0]["options"], {"ondelete": "CASCADE"})
same(inspector.get_check_constraints("book")[0]["name"], "price_is_positive")
same(inspector.get_table_comment("author")["text"], "Who writes")
same(inspector.has_table("missing"), False)

with engine.begin() as connection:
    change = Operations(MigrationContext.configure(connection))
    change.add_column("book", sa.Column("pages", sa.Integer))
    change.alter_column("book", "title", type_=sa.String(200))
    change.drop_constraint("by", "book", type_="foreignkey")
found = {(each[0] if isinstance(each, list) else each)[0] for each in differences()}
same(found >= {"remove_column", "modify_type", "add_fk"}, True)
with engine.begin() as connection:
    change = Operations(MigrationContext.configure(connection))
    change.drop_column("book", "pages")
    change.alter_column("book", "title", type_=sa.String(100))
    change.alter_column("book", "kind", server_default="novel")
    change.create_foreign_key("by", "book", "author", ["author_id"], ["id"], ondelete="CASCADE")
same(differences(), [])
Base.metadata.drop_all(engine)
