# Starts one monitor, manager, OSD and MDS, and makes a filesystem. The daemons end with the cluster.
set -eu
cd {{.Dir}}
export CEPH_CONF={{.Conf}}
mkdir mon mgr osd mds crash

key() { ceph-authtool keyring --gen-key --name "$@"; }
ceph-authtool --create-keyring keyring
key mon. --cap mon 'allow *'
key client.admin --cap mon 'allow *' --cap mgr 'allow *' --cap osd 'allow *' --cap mds 'allow *'
key mgr.a --cap mon 'allow profile mgr' --cap osd 'allow *' --cap mds 'allow *'
key osd.0 --cap mon 'allow profile osd' --cap mgr 'allow profile osd' --cap osd 'allow *'
key mds.a --cap mon 'allow profile mds' --cap mgr 'allow profile mds' --cap osd 'allow *' --cap mds 'allow *'

monmaptool --create --fsid {{.FSID}} --addv a '[v2:{{.IP}}:3300,v1:{{.IP}}:6789]' monmap
ceph-mon --id a --mkfs --monmap monmap
ceph-mon --id a
ceph-mgr --id a

osd_uuid=$(cat /proc/sys/kernel/random/uuid)
ceph osd new "$osd_uuid"
ceph-osd --id 0 --mkfs --osd-uuid "$osd_uuid"
ceph-osd --id 0

ceph osd pool create {{.MetadataPool}}
ceph osd pool create {{.DataPool}}
ceph fs new {{.FSName}} {{.MetadataPool}} {{.DataPool}}
ceph-mds --id a
