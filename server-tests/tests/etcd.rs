use server_tests::{etcd::Etcd, suite};

suite!(Etcd);
