// The account and the empty database that `cargo xtask interop` made for this client.
import { env } from "node:process";

export const login = {
  host: "127.0.0.1",
  port: Number(env.DB_PORT),
  user: env.DB_NAME,
  password: env.DB_PASSWORD,
  database: env.DB_NAME,
  // The server made its own certificate.
  ssl: { rejectUnauthorized: false },
};
