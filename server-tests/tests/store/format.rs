//! The version of what is stored.

use dagstack_config::store::StoreErrorCode;

use crate::site::*;

#[test]
fn a_later_format_is_refused() {
    let directory = Site::start(Backend::Directory);
    directory.open();
    directory.write(".store/format", "2\n");
    let etcd = Site::start(Backend::Etcd);
    etcd.etcd.as_ref().unwrap().commit([("/settings/format", Some("2"))]);
    for site in [directory, etcd] {
        assert_mentions(
            &refused(open(site.options.clone()), StoreErrorCode::AdapterError).message,
            &["format 2", "format 1"],
        );
    }
}
