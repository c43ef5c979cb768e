//! BACKUP DATABASE.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use tempfile::TempDir;

use crate::damage::assert_sound;
use crate::harness::Server;
use crate::transactions::seed;
use crate::transfers::Bank;

#[test]
fn a_backup_under_load_opens_and_passes_the_check() {
    let (backups, mut random) = (TempDir::new().unwrap(), fastrand::Rng::with_seed(seed()));
    let mut server =
        Server::start_with(&[("RECKONDB_BACKUP_DIR", backups.path().to_str().unwrap())]);
    let bank = Bank::open(&mut server.connect());
    server
        .connect()
        .run("CREATE TABLE ids (id INT PRIMARY KEY AUTO_INCREMENT); INSERT INTO ids VALUES ()");
    let mut taken = Vec::new();
    bank.under_load(&mut server, &mut random, |server| {
        for name in ["first", "second"] {
            bank.wait_for_transfers(30);
            let before = bank.acknowledged();
            let reply = server.connect().rows(&format!("BACKUP DATABASE * TO '{name}'"));
            taken.push((reply[0][0].clone(), before));
        }
        bank.wait_for_transfers(10);
    });
    for (path, before) in taken {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o700);
        assert_sound(path.as_ref());
        let mut restored = Server::start_with(&[("RECKONDB_DATA_DIR", &path)]);
        assert!(bank.audit(&mut restored.connect(), &before).len() < bank.acknowledged().len());
        restored.connect().run("INSERT INTO ids VALUES ()");
        restored.crash_and_restart();
        assert_eq!(restored.connect().text("SELECT COUNT(*) FROM ids"), "2");
    }
}

#[test]
fn a_backup_goes_only_into_a_new_folder_in_the_backup_folder() {
    assert_eq!(Server::start().connect().error("BACKUP DATABASE * TO 'b'"), 1290);

    let scratch = TempDir::new().unwrap();
    let (root, outside) = (scratch.path().join("backups"), scratch.path().join("outside"));
    let server = Server::start_with(&[("RECKONDB_BACKUP_DIR", root.to_str().unwrap())]);
    fs::create_dir(&outside).unwrap();
    symlink(&outside, root.join("link")).unwrap();
    symlink(outside.join("new"), root.join("dangling")).unwrap();
    let mut client = server.connect();
    client.run(&format!("BACKUP DATABASE * TO '{}/made/'", root.display()));
    let absolute = format!("{}/b", outside.display());
    for (name, code) in [
        ("../outside/b", 1290),
        (&absolute, 1290),
        ("link/b", 1290),
        ("link/../b", 1290),
        ("made/b", 1290),
        ("..", 1290),
        ("", 1290),
        ("link", 1086),
        ("dangling", 1086),
        ("made", 1086),
        ("nul\\0", 1026),
    ] {
        assert_eq!(client.error(&format!("BACKUP DATABASE * TO '{name}'")), code, "{name}");
    }
    assert_eq!(client.error("BACKUP DATABASE test TO 'b'"), 1235);
    let entries = [scratch.path(), &root, &outside].map(|path| fs::read_dir(path).unwrap().count());
    assert_eq!(entries, [2, 3, 0]);
    assert_sound(&root.join("made"));
}
