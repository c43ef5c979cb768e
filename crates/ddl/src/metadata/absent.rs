//! Lists of what does not exist here. They have MySQL's columns and no rows, since tools ask for them.

use std::sync::Arc;

use reckon_catalog::{SeenBy, SystemTable};

pub(super) const PLUGINS: &str = "Name,Status,Type,Library,License";
pub(super) const TRIGGERS: &str = "Trigger,Event,Table,Statement,Timing,Created,sql_mode,Definer,\
    character_set_client,collation_connection,Database Collation";
pub(super) const EVENTS: &str = "Db,Name,Definer,Time zone,Type,Execute at,Interval value,\
    Interval field,Starts,Ends,Status,Originator,character_set_client,collation_connection,\
    Database Collation";
pub(super) const ROUTINES: &str = "Db,Name,Type,Language,Definer,Modified,Created,Security_type,\
    Comment,character_set_client,collation_connection,Database Collation";

const TABLES: [(&str, &str); 9] = [
    ("COLUMN_STATISTICS", "SCHEMA_NAME,TABLE_NAME,COLUMN_NAME,HISTOGRAM"),
    (
        "EVENTS",
        "EVENT_CATALOG,EVENT_SCHEMA,EVENT_NAME,DEFINER,TIME_ZONE,EVENT_BODY,EVENT_DEFINITION,\
         EVENT_TYPE,EXECUTE_AT,INTERVAL_VALUE,INTERVAL_FIELD,SQL_MODE,STARTS,ENDS,STATUS,\
         ON_COMPLETION,CREATED,LAST_ALTERED,LAST_EXECUTED,EVENT_COMMENT,ORIGINATOR,\
         CHARACTER_SET_CLIENT,COLLATION_CONNECTION,DATABASE_COLLATION",
    ),
    (
        "FILES",
        "FILE_ID,FILE_NAME,FILE_TYPE,TABLESPACE_NAME,TABLE_CATALOG,TABLE_SCHEMA,TABLE_NAME,\
         LOGFILE_GROUP_NAME,LOGFILE_GROUP_NUMBER,ENGINE,FULLTEXT_KEYS,DELETED_ROWS,UPDATE_COUNT,\
         FREE_EXTENTS,TOTAL_EXTENTS,EXTENT_SIZE,INITIAL_SIZE,MAXIMUM_SIZE,AUTOEXTEND_SIZE,\
         CREATION_TIME,LAST_UPDATE_TIME,LAST_ACCESS_TIME,RECOVER_TIME,TRANSACTION_COUNTER,\
         VERSION,ROW_FORMAT,TABLE_ROWS,AVG_ROW_LENGTH,DATA_LENGTH,MAX_DATA_LENGTH,INDEX_LENGTH,\
         DATA_FREE,CREATE_TIME,UPDATE_TIME,CHECK_TIME,CHECKSUM,STATUS,EXTRA",
    ),
    (
        "INNODB_CMP",
        "page_size,compress_ops,compress_ops_ok,compress_time,uncompress_ops,uncompress_time",
    ),
    (
        "INNODB_CMPMEM",
        "page_size,buffer_pool_instance,pages_used,pages_free,relocation_ops,relocation_time",
    ),
    (
        "PARAMETERS",
        "SPECIFIC_CATALOG,SPECIFIC_SCHEMA,SPECIFIC_NAME,ORDINAL_POSITION,PARAMETER_MODE,\
         PARAMETER_NAME,DATA_TYPE,CHARACTER_MAXIMUM_LENGTH,CHARACTER_OCTET_LENGTH,\
         NUMERIC_PRECISION,NUMERIC_SCALE,DATETIME_PRECISION,CHARACTER_SET_NAME,COLLATION_NAME,\
         DTD_IDENTIFIER,ROUTINE_TYPE",
    ),
    (
        "PLUGINS",
        "PLUGIN_NAME,PLUGIN_VERSION,PLUGIN_STATUS,PLUGIN_TYPE,PLUGIN_TYPE_VERSION,\
         PLUGIN_LIBRARY,PLUGIN_LIBRARY_VERSION,PLUGIN_AUTHOR,PLUGIN_DESCRIPTION,PLUGIN_LICENSE,\
         LOAD_OPTION",
    ),
    (
        "ROUTINES",
        "SPECIFIC_NAME,ROUTINE_CATALOG,ROUTINE_SCHEMA,ROUTINE_NAME,ROUTINE_TYPE,DATA_TYPE,\
         CHARACTER_MAXIMUM_LENGTH,CHARACTER_OCTET_LENGTH,NUMERIC_PRECISION,NUMERIC_SCALE,\
         DATETIME_PRECISION,CHARACTER_SET_NAME,COLLATION_NAME,DTD_IDENTIFIER,ROUTINE_BODY,\
         ROUTINE_DEFINITION,EXTERNAL_NAME,EXTERNAL_LANGUAGE,PARAMETER_STYLE,IS_DETERMINISTIC,\
         SQL_DATA_ACCESS,SQL_PATH,SECURITY_TYPE,CREATED,LAST_ALTERED,SQL_MODE,ROUTINE_COMMENT,\
         DEFINER,CHARACTER_SET_CLIENT,COLLATION_CONNECTION,DATABASE_COLLATION",
    ),
    (
        "TRIGGERS",
        "TRIGGER_CATALOG,TRIGGER_SCHEMA,TRIGGER_NAME,EVENT_MANIPULATION,EVENT_OBJECT_CATALOG,\
         EVENT_OBJECT_SCHEMA,EVENT_OBJECT_TABLE,ACTION_ORDER,ACTION_CONDITION,ACTION_STATEMENT,\
         ACTION_ORIENTATION,ACTION_TIMING,ACTION_REFERENCE_OLD_TABLE,ACTION_REFERENCE_NEW_TABLE,\
         ACTION_REFERENCE_OLD_ROW,ACTION_REFERENCE_NEW_ROW,CREATED,SQL_MODE,DEFINER,\
         CHARACTER_SET_CLIENT,COLLATION_CONNECTION,DATABASE_COLLATION",
    ),
];

pub(super) fn tables() -> impl Iterator<Item = Arc<SystemTable>> {
    TABLES.into_iter().map(|(name, columns)| empty(name, columns))
}

pub(super) fn show(columns: &str) -> Arc<SystemTable> {
    empty("", columns)
}

fn empty(name: &str, columns: &str) -> Arc<SystemTable> {
    // There is nothing to hide. A list that gets rows needs a declaration of its own.
    let no_rows = SystemTable::build(name, SeenBy::AllReaders, || Ok(None::<String>));
    columns.split(',').fold(no_rows, |table, name| table.column(name, String::clone)).finish()
}
