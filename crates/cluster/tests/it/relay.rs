//! A way to MongoDB that a test can cut.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

pub(crate) struct Relay {
    pub(crate) address: String,
    /// `None` while it is cut.
    open: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Relay {
    pub(crate) fn to(target: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let relay = Self { address, open: Arc::new(Mutex::new(Some(Vec::new()))) };
        let open = relay.open.clone();
        thread::spawn(move || {
            for near in listener.incoming().map_while(Result::ok) {
                let Some(open) = &mut *open.lock().unwrap() else { continue };
                let far = TcpStream::connect(&target).unwrap();
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let [mut from, mut to] = [from, to].map(|it| it.try_clone().unwrap());
                    to.set_nodelay(true).unwrap();
                    thread::spawn(move || std::io::copy(&mut from, &mut to));
                }
                open.extend([near, far]);
            }
        });
        relay
    }

    pub(crate) fn cut(&self) {
        let open = self.open.lock().unwrap().take();
        open.iter().flatten().for_each(|it| drop(it.shutdown(Shutdown::Both)));
    }

    pub(crate) fn mend(&self) {
        *self.open.lock().unwrap() = Some(Vec::new());
    }
}
