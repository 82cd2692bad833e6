//! Sends the control plane what running tasks print.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use ros_protocol::{OUTPUT_EVERY, TaskOutput};

use crate::control::ControlPlane;
use crate::store::Job;

pub(super) struct LiveOutput {
    control: Rc<ControlPlane>,
    /// A task comes again after each failed poll.
    followed: RefCell<HashSet<String>>,
}

impl LiveOutput {
    pub(super) fn new(control: Rc<ControlPlane>) -> Self {
        Self { control, followed: RefCell::default() }
    }

    /// Returns once the job has ended. Its result then has the rest.
    pub(super) async fn follow(self: Rc<Self>, job: Job) {
        if !self.followed.borrow_mut().insert(job.name.clone()) {
            return;
        }
        let mut sent = 0;
        while job.state().is_ok_and(|state| state.outcome().is_none()) {
            let end = job.log().end();
            if end != sent {
                let said = job.log().capture();
                let (output, dropped) = (BASE64_STANDARD.encode(said.bytes()), said.dropped());
                let output = TaskOutput { invoke_id: job.name.clone(), output, dropped };
                sent = self.control.show(&output).await.map_or(sent, |()| end);
            }
            tokio::time::sleep(OUTPUT_EVERY).await;
        }
        self.followed.borrow_mut().remove(&job.name);
    }
}
