import assert from "node:assert/strict";
import connect from "knex";
import { login } from "./account.js";

const knex = connect({ client: "mysql2", connection: { ...login } });
const steps = {
  create: {
    up: ({ schema }) =>
      schema
        .createTable("users", (table) => {
          table.increments();
          table.string("email").notNullable().unique();
          table.json("settings");
          table.timestamps(true, true);
        })
        .createTable("posts", (table) => {
          table.increments();
          table.integer("user_id").unsigned().references("users.id").onDelete("CASCADE");
          table.string("title");
        }),
    down: ({ schema }) => schema.dropTable("posts").dropTable("users"),
  },
  alter: {
    up: ({ schema }) =>
      schema
        .alterTable("posts", (table) => {
          table.integer("votes").defaultTo(0).after("id");
          table.renameColumn("user_id", "author_id");
          table.renameColumn("title", "heading");
        })
        .renameTable("posts", "articles"),
    down: ({ schema }) =>
      schema
        .renameTable("articles", "posts")
        .alterTable("posts", (table) => table.dropForeign("user_id")),
  },
};
const migrationSource = {
  getMigrations: async () => Object.keys(steps),
  getMigrationName: (name) => name,
  getMigration: async (name) => steps[name],
};
assert.deepEqual(await knex.migrate.latest({ migrationSource }), [1, ["create", "alter"]]);
assert.deepEqual(Object.keys(await knex("articles").columnInfo()).sort(), [
  "author_id",
  "heading",
  "id",
  "votes",
]);
assert.equal(await knex.schema.hasColumn("articles", "title"), false);

const [id] = await knex("users").insert({ email: "a@example.com", settings: '{"theme": "dark"}' });
await knex("users").insert({ email: "a@example.com" }).onConflict().ignore();
await knex.transaction(
  async (trx) => {
    await trx("articles").insert([1, 2].map((votes) => ({ author_id: id, heading: "old", votes })));
    await trx("articles").insert({ id: 1, heading: "new" }).onConflict().merge(["heading"]);
    assert.deepEqual(await trx("articles").orderBy("id").forUpdate().pluck("heading"), [
      "new",
      "old",
    ]);
  },
  { isolationLevel: "read committed" },
);
const votes = knex("articles").sum("votes").where("author_id", knex.ref("users.id")).as("votes");
const dark = knex("users").select("email", votes).whereJsonPath("settings", "$.theme", "=", "dark");
assert.deepEqual(await dark, [{ email: "a@example.com", votes: "3" }]);
await knex("users").del();
assert.deepEqual(await knex("articles").count({ n: "*" }), [{ n: 0 }]);

await knex.migrate.rollback({ migrationSource });
assert.equal(await knex.schema.hasTable("users"), false);
await knex.destroy();
