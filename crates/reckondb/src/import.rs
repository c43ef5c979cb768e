//! `reckondb import`

use anyhow::Result;

use crate::connect::ConnectOptions;

#[derive(clap::Args)]
#[group(id = "import")]
pub(crate) struct Options {
    #[command(flatten)]
    file: reckon_import::Options,
    #[command(flatten)]
    target: ConnectOptions,
}

pub(crate) fn import(options: &Options) -> Result<()> {
    let report = reckon_import::import(&options.file, options.target.connect()?)?;
    report.notes.iter().for_each(|note| eprintln!("note: {note}"));
    println!("{}", report.summary);
    Ok(())
}
