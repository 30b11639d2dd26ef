image: web:1
pullPolicy: IfNotPresent
env: {}
pool: first
extra: false
