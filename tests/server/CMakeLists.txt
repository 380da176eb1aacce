allocwatch_test(server_test server)
