mod charsets;
mod mysql_answers;
mod names;
mod properties;
mod stored_keys;

use reckon_collation::Collation;

fn key(collation: Collation, text: &[u8]) -> Vec<u8> {
    let mut key = Vec::new();
    collation.write_key(text, &mut key);
    key
}
