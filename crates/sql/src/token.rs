//! Kinds of token, and the keywords among them.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    /// Never a name, unless it is quoted or beside a dot.
    Reserved,
    /// A name wherever the grammar has no other use for it.
    Unreserved,
    /// A keyword only before `(`, and then reserved.
    Function,
}

macro_rules! token_kinds {
    ($($class:ident { $($word:ident)* })*) => {
        /// Keywords are spelled as in SQL, so that the parser reads like the grammar.
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Kind {
            // Keywords come first: their discriminants index `KEYWORDS`.
            $($($word,)*)*
            Word, QuotedWord, Str, NationalStr, Integer, Fraction, Scientific, HexDigits, BitDigits,
            UserVar, SystemVar, Question,
            Open, Close, OpenBrace, CloseBrace, Comma, Dot, Semicolon,
            Plus, Minus, Star, Slash, Percent, Caret, Tilde, Bang, Amp, AmpAmp, Pipe, PipePipe,
            ShiftLeft, ShiftRight, Arrow, LongArrow, Assign,
            Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, NullSafeEqual,
            /// A stray character, or an unterminated quote or comment.
            Invalid,
            Eof,
        }

        const KEYWORDS: &[(&str, Kind, Class)] =
            &[$($((stringify!($word), Kind::$word, Class::$class),)*)*];
    };
}

// A change to these lists changes the digests of statements that use the word as a name.
token_kinds! {
    Reserved {
        ACCESSIBLE ADD ALL ALTER ANALYZE AND AS ASC ASENSITIVE BEFORE BETWEEN BIGINT BINARY BLOB
        BOTH BY CALL CASCADE CASE CHANGE CHAR CHARACTER CHECK COLLATE COLUMN CONDITION CONSTRAINT
        CONTINUE CONVERT CREATE CROSS CUME_DIST CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP
        CURRENT_USER CURSOR DATABASE DATABASES DAY_HOUR DAY_MICROSECOND DAY_MINUTE DAY_SECOND DEC
        DECIMAL DECLARE DEFAULT DELAYED DELETE DENSE_RANK DESC DESCRIBE DETERMINISTIC DISTINCT
        DISTINCTROW DIV DOUBLE DROP DUAL EACH ELSE ELSEIF EMPTY ENCLOSED ESCAPED EXCEPT EXISTS EXIT
        EXPLAIN FALSE FETCH FIRST_VALUE FLOAT FLOAT4 FLOAT8 FOR FORCE FOREIGN FROM FULLTEXT FUNCTION
        GENERATED GET GRANT GROUP GROUPING GROUPS HAVING HIGH_PRIORITY HOUR_MICROSECOND HOUR_MINUTE
        HOUR_SECOND IF IGNORE IN INDEX INFILE INNER INOUT INSENSITIVE INSERT INT INT1 INT2 INT3 INT4
        INT8 INTEGER INTERSECT INTERVAL INTO IO_AFTER_GTIDS IO_BEFORE_GTIDS IS ITERATE JOIN
        JSON_TABLE KEY KEYS KILL LAG LAST_VALUE LATERAL LEAD LEADING LEAVE LEFT LIKE LIMIT LINEAR
        LINES LOAD LOCALTIME LOCALTIMESTAMP LOCK LONG LONGBLOB LONGTEXT LOOP LOW_PRIORITY MATCH
        MAXVALUE MEDIUMBLOB MEDIUMINT MEDIUMTEXT MIDDLEINT MINUTE_MICROSECOND MINUTE_SECOND MOD
        MODIFIES NATURAL NO_WRITE_TO_BINLOG NOT NTH_VALUE NTILE NULL NUMERIC OF ON OPTIMIZE
        OPTIMIZER_COSTS OPTION OPTIONALLY OR ORDER OUT OUTER OUTFILE OVER PARTITION PERCENT_RANK
        PRECISION PRIMARY PROCEDURE PURGE RANGE RANK READ READ_WRITE READS REAL RECURSIVE REFERENCES
        REGEXP RELEASE RENAME REPEAT REPLACE REQUIRE RESIGNAL RESTRICT RETURN REVOKE RIGHT RLIKE ROW
        ROW_NUMBER ROWS SCHEMA SCHEMAS SECOND_MICROSECOND SELECT SENSITIVE SEPARATOR SET SHOW SIGNAL
        SMALLINT SPATIAL SPECIFIC SQL SQL_BIG_RESULT SQL_CALC_FOUND_ROWS SQL_SMALL_RESULT
        SQLEXCEPTION SQLSTATE SQLWARNING SSL STARTING STORED STRAIGHT_JOIN SYSTEM TABLE TERMINATED
        THEN TINYBLOB TINYINT TINYTEXT TO TRAILING TRIGGER TRUE UNDO UNION UNIQUE UNLOCK UNSIGNED
        UPDATE USAGE USE USING UTC_DATE UTC_TIME UTC_TIMESTAMP VALUES VARBINARY VARCHAR VARCHARACTER
        VARYING VIRTUAL WHEN WHERE WHILE WINDOW WITH WRITE XOR YEAR_MONTH ZEROFILL
    }
    Unreserved {
        ACCOUNT ACTION AFTER AGAINST ALGORITHM ALWAYS ANY ARRAY ASCII AT AUTOEXTEND_SIZE
        AUTO_INCREMENT AVG AVG_ROW_LENGTH BACKUP BEGIN BINLOG BIT BOOL BOOLEAN BTREE BUCKETS BYTE
        CACHE CHAIN CHARSET CHECKSUM COALESCE COLLATION COLUMNS COLUMN_FORMAT COMMENT COMMIT
        COMMITTED COMPACT COMPRESSED COMPRESSION CONNECTION CONSISTENT CURRENT DATA DATE DATETIME
        DAY DEALLOCATE DEFINER DELAY_KEY_WRITE DIRECTORY DISABLE DISCARD DISK DO DUMPFILE DUPLICATE
        DYNAMIC ENABLE ENCRYPTION END ENFORCED ENGINE ENGINES ENGINE_ATTRIBUTE ENUM ERRORS ESCAPE
        EVENT EVENTS EXCHANGE EXCLUDE EXECUTE EXTENDED FIELDS FIRST FIXED FLUSH FOLLOWING FORMAT
        FULL GET_FORMAT GLOBAL GRANTS HASH HELP HISTOGRAM HOUR IDENTIFIED IMPORT INDEXES
        INSERT_METHOD INVISIBLE ISOLATION JSON KEY_BLOCK_SIZE LAST LESS LEVEL LOCAL LOCKED LOGS
        MAX_ROWS MEMBER MEMORY MICROSECOND MINUTE MIN_ROWS MODE MODIFY MONTH NAMES NATIONAL NCHAR NO
        NONE NOWAIT NULLS NVARCHAR OFFSET ONLY PACK_KEYS PARTITIONS PASSWORD PERSIST PERSIST_ONLY
        PLUGINS PRECEDING PREPARE PRIVILEGES PROCESSLIST QUARTER QUERY QUICK REBUILD REGIONS REMOVE
        REORGANIZE REPAIR REPEATABLE RESET RESOURCE RESPECT REVERSE ROLE ROLLBACK ROLLUP ROW_COUNT
        ROW_FORMAT SAMPLERATE SAMPLES SAVEPOINT SECOND SECONDARY_ENGINE SECONDARY_ENGINE_ATTRIBUTE
        SERIAL SERIALIZABLE SESSION SHARE SIGNED SKIP SNAPSHOT SOME SOUNDS SPLIT SQL_BUFFER_RESULT
        SQL_NO_CACHE START STATS_AUTO_RECALC STATS_BUCKETS STATS_HEALTHY STATS_HISTOGRAMS STATS_META
        STATS_PERSISTENT STATS_SAMPLE_PAGES STATS_TOPN STATUS STORAGE TABLES TABLESPACE TEMPORARY
        TEXT THAN TIME TIMESTAMP TIMESTAMPADD TIMESTAMPDIFF TOPN TRANSACTION TRIGGERS TRUNCATE TYPE
        UNBOUNDED UNCOMMITTED UNICODE UNKNOWN USER VALIDATION VALUE VARIABLES VIEW VISIBLE WARNINGS
        WEEK WEIGHT_STRING WITHOUT WORK YEAR
    }
    Function {
        ADDDATE BIT_AND BIT_OR BIT_XOR CAST COUNT CURDATE CURTIME DATE_ADD DATE_SUB EXTRACT
        GROUP_CONCAT JSON_ARRAYAGG JSON_OBJECTAGG MAX MID MIN NOW POSITION SESSION_USER STD STDDEV
        STDDEV_POP STDDEV_SAMP SUBDATE SUBSTR SUBSTRING SUM SYSDATE SYSTEM_USER TRIM VARIANCE
        VAR_POP VAR_SAMP
    }
}

const SLOTS: usize = 4096;
const VACANT: u16 = u16::MAX;

/// An open-addressed table of indexes into `KEYWORDS`, sparse so that a name rarely meets one.
static TABLE: [u16; SLOTS] = {
    let mut table = [VACANT; SLOTS];
    let mut index = 0;
    while index < KEYWORDS.len() {
        let mut slot = first_slot(KEYWORDS[index].0.as_bytes());
        while table[slot] != VACANT {
            slot = (slot + 1) % SLOTS;
        }
        table[slot] = index as u16;
        index += 1;
    }
    table
};

/// A case-blind hash of a word's length and three of its bytes.
const fn first_slot(word: &[u8]) -> usize {
    let length = word.len();
    let sample = u32::from_le_bytes([word[0], word[length / 2], word[length - 1], length as u8]);
    ((sample | 0x0020_2020).wrapping_mul(0x9E37_79B1) >> (32 - SLOTS.ilog2())) as usize
}

/// The words that the parser knows, each with whether it is reserved.
pub fn keywords() -> impl Iterator<Item = (&'static str, bool)> {
    KEYWORDS.iter().map(|(word, _, class)| (*word, *class == Class::Reserved))
}

impl Kind {
    /// The keyword that a non-empty word spells.
    pub(crate) fn of_keyword(word: &[u8]) -> Option<Self> {
        let mut slot = first_slot(word);
        loop {
            let &(spelling, kind, _) = KEYWORDS.get(usize::from(TABLE[slot]))?;
            if word.eq_ignore_ascii_case(spelling.as_bytes()) {
                return Some(kind);
            }
            slot = (slot + 1) % SLOTS;
        }
    }

    /// `None` for what is not a keyword.
    pub(crate) fn class(self) -> Option<Class> {
        KEYWORDS.get(self as usize).map(|keyword| keyword.2)
    }

    /// A keyword in upper case. Empty for other tokens.
    pub(crate) fn spelling(self) -> &'static str {
        KEYWORDS.get(self as usize).map_or("", |keyword| keyword.0)
    }

    pub(crate) fn is_name(self) -> bool {
        matches!(self, Self::Word | Self::QuotedWord) || self.class() == Some(Class::Unreserved)
    }

    /// Whether it is an unquoted word, keyword or not.
    pub(crate) fn is_word(self) -> bool {
        self == Self::Word || self.class().is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_keyword_is_found_in_either_case() {
        for &(spelling, kind, _) in KEYWORDS {
            assert_eq!(Kind::of_keyword(spelling.as_bytes()), Some(kind));
            assert_eq!(Kind::of_keyword(spelling.to_lowercase().as_bytes()), Some(kind));
            assert_eq!(kind.spelling(), spelling);
        }
        assert_eq!(Kind::of_keyword(b"selects"), None);
    }
}
