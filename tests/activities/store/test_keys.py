import stat

import pytest

from jalon.activities.store.keys import Keys, load_public_keys
from jalon.core.base.errors import JalonError
from tests.activities.store.batches import append, race, told, verify


def test_workers_that_start_together_make_one_private_key(tmp_path):
    assert len(set(race(*(Keys(tmp_path / "keys").public_pem for _ in range(6))))) == 1
    assert stat.S_IMODE((tmp_path / "keys/signing.pem").stat().st_mode) == 0o600


def test_verifying_makes_no_key(tmp_path):
    assert Keys(tmp_path / "keys").trusted() == {}
    assert not (tmp_path / "keys").exists()


def test_older_keys_still_verify_after_a_rotation(connect, tmp_path):
    before = connect()
    append(before, told(0, 2))
    (tmp_path / "keys/signing.pem").unlink()
    after = connect()
    append(after, told(2, 4), 2)
    old, new = before.keys.signer, after.keys.signer
    assert old.id != new.id
    assert [entry.key for entry in after.journal.entries("run")] == [old.id, old.id, new.id, new.id]
    assert verify(connect()).ok
    assert after.journal.verify("run", {old.id: old.public}).first_bad == 3
    assert after.journal.verify("run", {new.id: new.public}).first_bad == 1


def test_a_supplied_key_signs_and_is_copied_nowhere(connect, tmp_path):
    operator = Keys(tmp_path / "vault")
    store = connect(signing_key=tmp_path / "vault/signing.pem")
    with pytest.raises(JalonError, match="cannot read the key"):
        append(store, told(0, 1))
    public = {operator.signer.id: operator.signer.public}
    append(store, told(0, 1))
    assert store.journal.verify("run", public).ok
    assert [path.name for path in (tmp_path / "keys").iterdir()] == [f"{operator.signer.id}.pub.pem"]


def test_a_key_saved_on_windows_is_read_and_the_wrong_kind_is_named(tmp_path):
    keys, path = Keys(tmp_path), tmp_path / "public.pem"
    path.write_text(keys.public_pem(), encoding="utf-8-sig", newline="\r\n")
    assert list(load_public_keys([path])) == [keys.signer.id]
    with pytest.raises(JalonError, match="not an Ed25519 public key"):
        load_public_keys([tmp_path / "signing.pem"])
    with pytest.raises(JalonError, match="not an unencrypted Ed25519 private key"):
        Keys(tmp_path, path).public_pem()
