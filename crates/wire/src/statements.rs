//! What the protocol remembers about a connection's prepared statements between commands.

use std::collections::{BTreeMap, HashMap};
use std::mem;

use reckon_error::{Error, Result, unsupported, wrong_arguments};
use reckon_types::{DataType, Value};

use crate::backend::Prepared;
use crate::codec::Fields;
use crate::errors::{
    long_data_too_long, malformed_packet, too_many_columns, too_many_placeholders,
    unknown_statement,
};
use crate::parameters::ParameterType;

/// The bits of an execution's flags that ask for a cursor.
const CURSOR_FLAGS: u8 = 0b111;

#[derive(Default)]
pub(crate) struct Statements {
    open: HashMap<u32, Statement>,
    /// Over all statements, or opening more of them would multiply the bound.
    long_data_bytes: usize,
}

struct Statement {
    parameters: usize,
    /// Clients send these with the first execution, and again only when they change.
    types: Vec<ParameterType>,
    long_data: LongData,
}

/// Parameter values that are sent in pieces, ahead of an execution.
#[derive(Default)]
struct LongData {
    values: BTreeMap<usize, Vec<u8>>,
    /// A piece gets no answer, so its error waits for the execution.
    error: Option<Error>,
}

impl Statements {
    pub(crate) fn open(&mut self, prepared: &Prepared) -> Result<()> {
        u16::try_from(prepared.parameters).map_err(|_| too_many_placeholders())?;
        u16::try_from(prepared.columns.len()).map_err(|_| too_many_columns())?;
        let statement = Statement {
            parameters: prepared.parameters,
            types: Vec::new(),
            long_data: LongData::default(),
        };
        self.open.insert(prepared.id, statement);
        Ok(())
    }

    /// Returns whether the statement was open.
    pub(crate) fn close(&mut self, id: u32) -> bool {
        self.take_long_data(id, "mysqld_stmt_close").is_ok() && self.open.remove(&id).is_some()
    }

    pub(crate) fn reset(&mut self, id: u32) -> Result<()> {
        self.take_long_data(id, "mysqld_stmt_reset").map(drop)
    }

    pub(crate) fn append_long_data(&mut self, mut fields: Fields, max_bytes: usize) -> Result<()> {
        let (id, index, piece) = (fields.u32()?, usize::from(fields.u16()?), fields.rest());
        let Some(statement) = self.open.get_mut(&id) else { return Ok(()) };
        let long_data = &mut statement.long_data;
        if index >= statement.parameters {
            long_data.error = Some(wrong_arguments("mysqld_stmt_send_long_data"));
        } else if self.long_data_bytes + piece.len() > max_bytes {
            long_data.error = Some(long_data_too_long());
        } else if long_data.error.is_none() {
            long_data.values.entry(index).or_default().extend_from_slice(piece);
            self.long_data_bytes += piece.len();
        }
        Ok(())
    }

    /// Decodes an execution into the statement's id and its parameters.
    pub(crate) fn bind(&mut self, mut fields: Fields) -> Result<(u32, Vec<(Value, DataType)>)> {
        let (id, flags, _iterations) = (fields.u32()?, fields.u8()?, fields.u32()?);
        let (statement, long_data) = self.take_long_data(id, "mysqld_stmt_execute")?;
        if let Some(error) = long_data.error {
            return Err(error);
        }
        // First, because a client that is refused a cursor does not send the types again.
        let parameters = statement.read_parameters(fields, long_data.values)?;
        if flags & CURSOR_FLAGS != 0 {
            return Err(unsupported("cursors"));
        }
        Ok((id, parameters))
    }

    fn take_long_data(&mut self, id: u32, command: &str) -> Result<(&mut Statement, LongData)> {
        let statement = self.open.get_mut(&id).ok_or_else(|| unknown_statement(id, command))?;
        let long_data = mem::take(&mut statement.long_data);
        self.long_data_bytes -= long_data.values.values().map(Vec::len).sum::<usize>();
        Ok((statement, long_data))
    }
}

impl Statement {
    fn read_parameters(
        &mut self,
        mut fields: Fields,
        mut long_data: BTreeMap<usize, Vec<u8>>,
    ) -> Result<Vec<(Value, DataType)>> {
        if self.parameters == 0 {
            return Ok(Vec::new());
        }
        let nulls = fields.bytes(self.parameters.div_ceil(8))?;
        let sends_types = fields.u8()? != 0;
        if sends_types {
            let (types, _) = fields.bytes(2 * self.parameters)?.as_chunks();
            self.types.clear();
            self.types.extend(types.iter().copied().map(ParameterType::new));
        } else if self.types.is_empty() {
            return Err(malformed_packet());
        }
        let mut parameters = Vec::with_capacity(self.parameters);
        for (index, parameter_type) in self.types.iter().enumerate() {
            parameters.push(match long_data.remove(&index) {
                Some(bytes) => parameter_type.string(bytes).ok_or_else(malformed_packet)?,
                None if nulls[index / 8] & (1 << (index % 8)) != 0 => (Value::Null, DataType::Null),
                None => parameter_type.read(&mut fields)?,
            });
        }
        Ok(parameters)
    }
}
