import assert from "node:assert/strict";
import { DataTypes, Op, Sequelize, UniqueConstraintError } from "sequelize";
import { login } from "./account.js";

const { database, user, password, host, port, ssl } = login;
const options = { dialect: "mysql", host, port, dialectOptions: { ssl }, logging: false };
const db = new Sequelize(database, user, password, options);
const Team = db.define("Team", {
  id: { type: DataTypes.UUID, defaultValue: DataTypes.UUIDV4, primaryKey: true },
  name: { type: DataTypes.STRING(40), unique: true },
  facts: DataTypes.JSON,
});
const Player = db.define(
  "Player",
  { name: DataTypes.STRING, role: DataTypes.ENUM("back", "wing"), fee: DataTypes.DECIMAL(8, 2) },
  { indexes: [{ fields: ["role"] }], paranoid: true },
);
Team.hasMany(Player, { onDelete: "CASCADE" });
Player.belongsTo(Team);
await db.sync({ force: true });

const Players = [
  { name: "Ann", role: "back", fee: 10.5 },
  { name: "Bo", role: "wing", fee: 2 },
];
const team = await Team.create({ name: "Reds", facts: { wins: 3 }, Players }, { include: Player });
await db.sync({ alter: true });
await assert.rejects(Team.create({ name: "reds" }), UniqueConstraintError);
await Team.upsert({ id: team.id, name: "Blues" });
assert.equal((await Team.findOrCreate({ where: { name: "Greens" } }))[1], true);

const where = { "facts.wins": { [Op.gt]: 2 } };
const { count, rows } = await Team.findAndCountAll({
  where,
  include: Player,
  distinct: true,
  limit: 5,
});
assert.deepEqual([count, rows[0].name, rows[0].Players.length], [1, "Blues", 2]);
const undone = db.transaction(async (transaction) => {
  await Player.increment("fee", { where: {}, transaction });
  throw new Error("undo");
});
await assert.rejects(undone, /undo/);
await Player.destroy({ where: { role: "wing" } });
assert.equal(await Player.sum("fee"), 10.5);

const schema = db.getQueryInterface();
assert.equal((await schema.describeTable("Players")).role.type, "ENUM('back','wing')");
const keys = await schema.getForeignKeyReferencesForTable("Players");
assert.deepEqual(
  keys.map((key) => key.referencedTableName),
  ["Teams"],
);
await team.destroy();
assert.equal(await Player.count({ paranoid: false }), 0);
await db.drop();
await db.close();
