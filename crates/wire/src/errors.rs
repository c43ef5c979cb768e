reckon_error::sql_errors! {
    pub(crate) too_many_connections(most) = 1040, "08004",
        "Too many connections: the server's limit on open files leaves room for {most}";
    pub(crate) bad_handshake() = 1043, "08S01", "Bad handshake";
    pub(crate) no_database_selected() = 1046, "3D000", "No database selected";
    pub(crate) unknown_command() = 1047, "08S01", "Unknown command";
    pub(crate) shutting_down() = 1053, "08S01", "Server shutdown in progress";
    pub(crate) long_data_too_long() = 1105, "HY000",
        "Parameters set through mysql_send_long_data() are longer than 'max_allowed_packet' bytes";
    pub(crate) unknown_character_set(id) = 1115, "42000",
        "Unknown character set: '#{id}'; connect with utf8mb4, or with a collation that SHOW COLLATION lists";
    pub(crate) too_many_columns() = 1117, "42000", "Too many columns";
    pub(crate) cannot_create_thread(reason) = 1135, "HY000", "Can't create a new thread: {reason}";
    pub(crate) packet_too_large() = 1153, "08S01", "Got a packet bigger than 'max_allowed_packet' bytes";
    pub(crate) packets_out_of_order() = 1156, "08S01", "Got packets out of order";
    pub(crate) read_failed() = 1158, "08S01", "Got an error reading communication packets";
    pub(crate) read_timed_out() = 1159, "08S01", "Got timeout reading communication packets";
    pub(crate) write_failed() = 1160, "08S01", "Got an error writing communication packets";
    pub(crate) write_timed_out() = 1161, "08S01", "Got timeout writing communication packets";
    pub(crate) unknown_statement(id, command) = 1243, "HY000",
        "Unknown prepared statement handler ({id}) given to {command}";
    pub(crate) client_too_old() = 1251, "08004",
        "Client does not support authentication protocol requested by server; consider upgrading MySQL client";
    pub(crate) invalid_string(charset, text) = 1300, "HY000", "Invalid {charset} character string: '{text}'";
    pub(crate) too_many_placeholders() = 1390, "HY000", "Prepared statement contains too many placeholders";
    pub(crate) no_open_cursor(id) = 1421, "HY000", "The statement ({id}) has no open cursor.";
    pub(crate) malformed_packet() = 1835, "HY000", "Malformed communication packet.";
    pub(crate) idle_too_long() = 4031, "HY000",
        "The client was disconnected by the server because of inactivity. See wait_timeout and interactive_timeout for configuring this behavior.";
}
