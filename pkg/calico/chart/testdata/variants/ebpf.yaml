dataplane: ebpf
apiServer: {host: api.example.com}
node: {upgradeIPAM: true}
cni: {install: init}
