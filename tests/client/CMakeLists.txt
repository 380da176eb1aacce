allocwatch_test(client_test client)
