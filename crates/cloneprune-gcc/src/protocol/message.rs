//! The requests that the plugin makes, and how they and their replies are framed.
//!
//! A request is a line with the size of its attachment, a line of JSON, and the attachment. A reply is
//! a line with the number of its parts, then each part after a line with its size.

use std::io::{self, BufRead, Write};

use serde::Deserialize;

use super::Unit;
use crate::assembly::Dialect;
use crate::cloning::{Subject, WireWork};
use crate::plugin_sources::SOURCE_DIGEST;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Comes first.
    Hello(Hello),
    /// The unit's versions, before any is compiled. The reply names those that need not be.
    Survey(Unit),
    /// With a table, the next function's symbol and aliases. The reply is empty unless it is to be considered.
    LookUp(Vec<String>),
    /// The reply is the number of statements past which a function's work need not be described.
    MostStatements(()),
    /// A function that is about to be optimised. The reply is empty unless clones are to be attempted.
    Consider(Box<Subject>),
    /// That function, optimised.
    Baseline(WireWork),
    /// The reply is the order for its next clone, or empty if there is none.
    Next(()),
    /// That clone, optimised. The reply is empty unless it is to be kept.
    Judge(WireWork),
    /// Comes last, with the assembly attached. The reply is the new assembly, and the text for the dump file.
    Finish(Unit),
}

#[derive(Debug, Deserialize)]
pub struct Hello {
    /// The digest of the plugin's source, since any change there may alter what a message means.
    protocol: u64,
    #[serde(flatten)]
    pub dialect: Dialect,
    /// The main source file.
    pub source: String,
    /// The plugin's arguments, for `Settings::from_pairs`.
    pub arguments: Vec<(String, String)>,
    /// The compiler's options, each with its value.
    pub options: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ProtocolError {
    #[error("the line to the compiler broke")]
    Io(#[from] io::Error),
    #[error("the plugin sent a malformed request")]
    Malformed(#[from] serde_json::Error),
    #[error(
        "the plugin belongs to another release of cloneprune; build again, with fresh \
         options if they came from `cloneprune flags`"
    )]
    OtherVersion,
}

/// Returns a request and its attachment, or `None` once the compiler has gone.
pub fn read_request(input: &mut impl BufRead) -> Result<Option<(Request, Vec<u8>)>, ProtocolError> {
    let (mut size, mut json): (Vec<u8>, Vec<u8>) = Default::default();
    if input.read_until(b'\n', &mut size)? == 0 {
        return Ok(None);
    }
    input.read_until(b'\n', &mut json)?;
    let mut attachment: Vec<u8> = vec![0; serde_json::from_slice(&size)?];
    input.read_exact(&mut attachment)?;
    match serde_json::from_str(&String::from_utf8_lossy(&json))? {
        Request::Hello(hello) if hello.protocol != SOURCE_DIGEST => {
            Err(ProtocolError::OtherVersion)
        }
        request => Ok(Some((request, attachment))),
    }
}

pub fn write_reply(output: &mut impl Write, parts: &[Vec<u8>]) -> io::Result<()> {
    writeln!(output, "{}", parts.len())?;
    for part in parts {
        writeln!(output, "{}", part.len())?;
        output.write_all(part)?;
    }
    output.flush()
}
