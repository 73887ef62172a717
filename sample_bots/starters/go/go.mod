// Builds have no network. After adding a module, run: go mod vendor
module bot

go 1.18
