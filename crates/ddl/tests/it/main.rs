mod harness;
mod index_build;
mod limits;
mod locks;
mod scripts;
