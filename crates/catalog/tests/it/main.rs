mod codec;
mod fixtures;
mod golden;
mod lifecycle;
