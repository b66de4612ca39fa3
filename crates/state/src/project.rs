//! Which folder is a project's root.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The root of the repository around `cwd`, else the nearest folder that has a `.claude`, else
/// `cwd`. The search ends below the home folder and below a shared one.
pub fn project_root<'a>(cwd: &'a Path, home: &Path) -> &'a Path {
    let own = || cwd.ancestors().take_while(|folder| *folder != home && !is_shared(folder));
    let holding = |name| own().find(|folder| folder.join(name).exists());
    holding(".git").or_else(|| holding(".claude")).unwrap_or(cwd)
}

/// A folder such as `/tmp`. Anybody can put a file there, so it is no project's root.
pub fn is_shared(folder: &Path) -> bool {
    folder.metadata().is_ok_and(|metadata| metadata.mode() & 0o1002 == 0o1002)
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn the_root_is_the_repository_and_never_a_shared_or_home_folder() {
        let top = tempfile::tempdir().unwrap();
        let [top, app, cwd] = ["", "app", "app/src"].map(|name| top.path().join(name));
        let elsewhere = Path::new("/home/user");
        fs::create_dir_all(&cwd).unwrap();
        fs::create_dir(top.join(".git")).unwrap();
        assert_eq!(project_root(&cwd, &top), cwd);
        fs::create_dir(app.join(".claude")).unwrap();
        assert_eq!(project_root(&cwd, elsewhere), top);
        fs::set_permissions(&top, Permissions::from_mode(0o1777)).unwrap();
        assert_eq!(project_root(&cwd, elsewhere), app);
    }
}
